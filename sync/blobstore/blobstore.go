// Package blobstore keeps a sync server's objects in a gocloud.dev bucket: S3 and
// its likes, Google Cloud Storage or Azure Blob Storage.
//
// It links no driver. Import those that you need, such as gocloud.dev/blob/s3blob.
// Do not use fileblob, which never flushes to disk: package folderstore does.
package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/merkledex/merkledex/sync"
)

// A Store is a [sync.Store].
type Store struct{ bucket *blob.Bucket }

// New returns the store in a bucket, which the caller closes when done.
func New(bucket *blob.Bucket) *Store { return &Store{bucket} }

// Put implements [sync.Store].
func (s *Store) Put(ctx context.Context, name string, data []byte) error {
	return s.bucket.WriteAll(ctx, name, data, &blob.WriterOptions{ContentType: "application/octet-stream"})
}

// Get implements [sync.Store].
func (s *Store) Get(ctx context.Context, name string, offset, limit int64) ([]byte, error) {
	r, err := s.bucket.NewRangeReader(ctx, name, offset, limit, nil)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return nil, fmt.Errorf("get %s: %w", name, fs.ErrNotExist)
	}
	if err != nil {
		// Services refuse a range that starts at the end, as any does in an empty object.
		if a, failed := s.bucket.Attributes(ctx, name); failed == nil && a.Size <= offset {
			return nil, nil
		}
		return nil, err
	}
	defer r.Close()
	data := make([]byte, max(min(limit, r.Size()-offset), 0))
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, fmt.Errorf("get %s: %w", name, err)
	}
	return data, nil
}

// List implements [sync.Store].
func (s *Store) List(ctx context.Context, folder string) iter.Seq2[sync.Object, error] {
	return func(yield func(sync.Object, error) bool) {
		objects := s.bucket.List(&blob.ListOptions{Prefix: folder})
		for {
			o, err := objects.Next(ctx)
			if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection, not the end
				return
			}
			if err = errors.Join(err, ctx.Err()); err != nil {
				yield(sync.Object{}, err)
				return
			}
			if !yield(sync.Object{Name: o.Key, Size: o.Size}, nil) {
				return
			}
		}
	}
}

// Delete implements [sync.Store].
func (s *Store) Delete(ctx context.Context, name string) error {
	if err := s.bucket.Delete(ctx, name); gcerrors.Code(err) != gcerrors.NotFound {
		return err
	}
	return nil
}
