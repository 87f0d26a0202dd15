// Package storetest checks that a store keeps the promises of [sync.Store].
package storetest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/merkledex/merkledex/sync"
)

// Run tests a store. It works under a new folder with a random name, and removes
// its objects afterwards. It cannot tell whether a write would survive a power cut.
func Run(t *testing.T, store sync.Store) {
	top := "storetest-" + strings.ToLower(rand.Text()) + "/"
	for _, test := range []struct {
		name string
		run  func(suite)
	}{
		{"ranges", suite.ranges}, {"large", suite.large}, {"delete", suite.delete}, {"list", suite.list},
		{"long-list", suite.longList}, {"atomic", suite.atomic}, {"cancel", suite.cancel},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := suite{t, store, top + test.name + "/"}
			test.run(s)
			objects := s.objects("")
			s.each(len(objects), func(i int) error { return store.Delete(t.Context(), s.folder+objects[i].Name) })
			if left := s.objects(""); len(left) > 0 {
				t.Errorf("still listed after Delete: %v", left)
			}
		})
	}
}

type suite struct {
	*testing.T
	store  sync.Store
	folder string
}

func (s suite) put(name string, data []byte) {
	s.Helper()
	if err := s.store.Put(s.Context(), s.folder+name, data); err != nil {
		s.Fatalf("Put(%q): %v", name, err)
	}
}

func (s suite) want(name string, offset, limit int64, want []byte) {
	s.Helper()
	got, err := s.store.Get(s.Context(), s.folder+name, offset, limit)
	if err != nil || !bytes.Equal(got, want) {
		s.Errorf("Get(%q, %d, %d) = %.20q, %v; want %.20q", name, offset, limit, got, err, want)
	}
	clear(got) // the caller owns it
}

// objects lists a folder, with names relative to the test's own.
func (s suite) objects(folder string) (objects []sync.Object) {
	s.Helper()
	for o, err := range s.store.List(s.Context(), s.folder+folder) {
		if err != nil {
			s.Fatalf("List(%q): %v", folder, err)
		}
		objects = append(objects, sync.Object{Name: strings.TrimPrefix(o.Name, s.folder), Size: o.Size})
	}
	return objects
}

func (s suite) each(n int, do func(i int) error) {
	s.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	if err := group.Wait(); err != nil {
		s.Fatal(err)
	}
}

func (s suite) ranges() {
	data := []byte("0123456789")
	s.put("digits", data)
	clear(data)
	s.want("digits", 0, 10, []byte("0123456789"))
	s.want("digits", 0, 1<<30, []byte("0123456789"))
	s.want("digits", 3, 4, []byte("3456"))
	s.want("digits", 8, 4, []byte("89"))
	s.put("digits", []byte("ab"))
	s.want("digits", 0, 10, []byte("ab"))
	s.put("empty", nil)
	s.want("empty", 0, 10, nil)
}

func (s suite) large() {
	data := make([]byte, 20<<20) // enough for a multipart upload
	rand.Read(data)
	s.put("large", data)
	s.want("large", 0, 1<<30, data)
	s.want("large", 9<<20, 100, data[9<<20:][:100])
}

func (s suite) delete() {
	s.put("a", []byte("a"))
	for _, name := range []string{"a", "a", "never/there"} {
		if err := s.store.Delete(s.Context(), s.folder+name); err != nil {
			s.Errorf("Delete(%q): %v", name, err)
		}
		if _, err := s.store.Get(s.Context(), s.folder+name, 0, 1); !errors.Is(err, fs.ErrNotExist) {
			s.Errorf("Get(%q) after Delete: %v, want fs.ErrNotExist", name, err)
		}
	}
}

func (s suite) list() {
	for _, name := range []string{"a/2", "a/1", "a/deep/er/3", "ab/4", "b"} {
		s.put(name, []byte(name))
	}
	want := []sync.Object{{Name: "a/1", Size: 3}, {Name: "a/2", Size: 3}, {Name: "a/deep/er/3", Size: 11}}
	if got := s.objects("a/"); !slices.Equal(got, want) {
		s.Errorf("List = %v, want %v", got, want)
	}
	if got := s.objects("none/"); len(got) > 0 {
		s.Errorf("List of no folder = %v", got)
	}
	for range s.store.List(s.Context(), s.folder) {
		break // an iterator that goes on panics
	}
}

func (s suite) longList() {
	want := make([]sync.Object, 1010) // more than a page of S3's
	s.each(len(want), func(i int) error {
		want[i] = sync.Object{Name: fmt.Sprintf("%04d", i), Size: 1}
		return s.store.Put(s.Context(), s.folder+want[i].Name, []byte{1})
	})
	if got := s.objects(""); !slices.Equal(got, want) {
		s.Errorf("List gave %d objects, want these %d in order", len(got), len(want))
	}
}

func (s suite) atomic() {
	const size = 100_000
	s.put("a", make([]byte, size))
	s.each(60, func(i int) error {
		if i%3 == 0 {
			return s.store.Put(s.Context(), s.folder+"a", bytes.Repeat([]byte{byte(i)}, size))
		}
		got, err := s.store.Get(s.Context(), s.folder+"a", 0, size)
		if err == nil && (len(got) != size || bytes.Count(got, got[:1]) != size) {
			err = errors.New("a read saw part of a write")
		}
		return err
	})
}

func (s suite) cancel() {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	if err := s.store.Put(ctx, s.folder+"a", []byte("a")); err == nil {
		s.Error("Put ignored its context")
	}
	if got := s.objects(""); len(got) > 0 {
		s.Errorf("a cancelled Put left %v", got)
	}
}
