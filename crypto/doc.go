// Package crypto holds the keys that let a team share an index through a server
// that cannot read it.
//
// A team has one root [Key] per repository. [Key.Secret] combines it with the
// [Digest] of a file into a [Secret], which names that file's entry and seals
// it. Only someone who has both the root key and the file can open the entry.
// A [Recipient] seals short messages that only its [Identity] can open.
//
// There are no algorithm options. docs/security.md gives the formats, and
// testdata/vectors.json pins them. No key or secret appears in formatted, logged
// or marshalled output, or in an error: only methods named Reveal give them out.
package crypto
