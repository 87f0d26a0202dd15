package merkledex

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
)

func (f *fixture) grep(ix *Index, pattern string) (lines []string) {
	f.Helper()
	_, err := ix.Grep(f.Context(), pattern, GrepOptions{}, func(file GrepFile) error {
		for _, line := range file.Lines {
			lines = append(lines, fmt.Sprintf("%s:%d:%s", file.Path, line.Number, line.Text))
		}
		return nil
	})
	f.check(err)
	return lines
}

func TestGrepSeesBuffersCopiesAndOversizeFiles(t *testing.T) {
	f := newFixture(t, "a.txt", "walrus\n", "copy.txt", "walrus\n", "edited.txt", "old walrus\n", ".env", "walrus",
		"large.txt", strings.Repeat("filler\n", 200)+"walrus")
	ix := f.openWith(Options{MaxFileSize: 1000})
	f.check(ix.SetBuffer("edited.txt", []byte("\nnew walrus\r\n")))
	want := []string{"a.txt:1:walrus\n", "copy.txt:1:walrus\n", "edited.txt:2:new walrus\r\n", "large.txt:201:walrus"}
	if got := f.grep(ix, "wal+rus"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	f.wantFiles(ix, "a.txt", "copy.txt", "edited.txt")

	if s := f.status(ix); s.Files != 3 || s.Skipped["too large"] != 1 {
		t.Errorf("the status is %+v", s)
	}

	calls := 0
	_, err := ix.Grep(t.Context(), "walrus", GrepOptions{}, func(GrepFile) error { calls++; return fs.SkipAll })
	if err != nil || calls != 1 {
		t.Errorf("SkipAll gives %v after %d calls", err, calls)
	}
}
