// Package coderhnsw puts github.com/coder/hnsw behind [vectorindex.Interface],
// with cosine distance.
//
// It is for programs that must use that library, and for comparison: its recall
// is far below that of a [vectorindex.Index]. The library does not compile for
// Windows, so there this package is empty.
//
// [vectorindex.Interface]: https://pkg.go.dev/github.com/merkledex/merkledex/vectorindex#Interface
// [vectorindex.Index]: https://pkg.go.dev/github.com/merkledex/merkledex/vectorindex#Index
package coderhnsw
