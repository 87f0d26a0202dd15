// Package merkledex indexes source code and searches it, on the device and with
// no key, server or network.
//
// [Open] a folder, call [Index.Update], and then [Index.Search]. A program that
// stays running calls [Index.Watch] in place of Update, and every search then
// sees the files as they are. [OpenFS] indexes a file system in memory.
//
// An index is a function of the files' contents: after any edits, crashes and
// failures, an updated index answers as a fresh one does. What is stored lives
// outside the folder and is shared by all of a user's workspaces, so a renamed
// file, another branch or a second worktree repeats no work.
//
// This package composes the others, each of which is useful alone: merkle finds
// what changed, chunk cuts files, and embed turns text into vectors.
package merkledex
