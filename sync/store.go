package sync

import (
	"context"
	"iter"
)

// A Store holds a server's objects. It needs no conditional write, and several
// servers may share one. Names are clean relative paths of lower-case letters,
// digits and "/._-", and no element starts with a dot.
//
// Its methods are called concurrently. Each must see the effect of any call that
// has returned. Package storetest checks an implementation.
type Store interface {
	// Put creates or replaces an object atomically. The object is durable when
	// Put returns nil. Put neither keeps nor changes data.
	Put(ctx context.Context, name string, data []byte) error
	// Get returns limit bytes from offset, or fewer if the object ends first.
	// The caller owns them. Limit is above 0, and offset is 0 or within the object.
	// If there is no object the error wraps fs.ErrNotExist.
	Get(ctx context.Context, name string, offset, limit int64) ([]byte, error)
	// List yields the objects at any depth under a folder, whose name ends in
	// "/". Those of one folder come in the order of their names. An error ends it.
	List(ctx context.Context, folder string) iter.Seq2[Object, error]
	// Delete removes an object. It succeeds if there is none.
	Delete(ctx context.Context, name string) error
}

// An Object is an item of a [Store]'s listing.
type Object struct {
	Name string // in full
	Size int64
}
