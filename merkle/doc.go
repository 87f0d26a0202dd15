// Package merkle hashes a folder into a tree, rescans it cheaply, watches it,
// and tells what changed between two trees.
//
// Start with [NewScanner] and [Scanner.Scan]. Pass the resulting [Tree] to the
// next scan, which then reads only the files whose size, times or inode have
// changed, and compare the two with [Diff]. [Tree.AppendBinary] and [Decode]
// carry a tree from one process to the next. [Scanner.Watch] tells when to scan
// and which paths.
//
// A scan lists the files that git would list, without running git, less those
// that a .merkledexignore file names. Binaries, symbolic links and files whose
// names mark them as secrets are listed as skipped. [Scanner.Why] explains any
// path.
package merkle
