// Package wire is generated from sync/proto by running "buf generate" there.
package wire
