// Package sync shares index entries through a server that cannot read them.
//
// A [Client] knows nothing of files. Its caller derives one [crypto.Secret] for
// each, asks [Client.Fetch] for the entries that it lacks, makes the rest, and
// calls [Client.Push] to record the workspace's set of ids and upload whatever
// the server lacks. A client that keeps no vectors can use [Client.Search].
//
// A [Handler] is the server. It keeps everything in a [Store], so any number of
// replicas can serve one bucket. Packages folderstore and blobstore provide stores.
//
// docs/protocol.md describes the wire and the stored objects, and
// docs/security.md what a server learns.
package sync
