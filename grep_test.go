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

func TestGrepMissesNothingWhileTheIndexIsBehind(t *testing.T) {
	f := newFixture(t, "a.txt", "text\n", "ignored.txt", "walrus\n")
	ix := f.watch(WatchOptions{})
	ix.Pause()
	f.write("a.txt", "walrus\n", "b.txt", "walrus\n", ".gitignore", "ignored.txt\n")
	if got, want := f.grep(ix, "walrus"), []string{"a.txt:1:walrus\n", "b.txt:1:walrus\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if results, err := ix.Search(t.Context(), "absent", SearchOptions{}); err != nil || results.Coverage.Pending == 0 {
		t.Errorf("a search covers %+v, %v", results.Coverage, err)
	}
}

func TestQueriesAnswerOnAFullDisk(t *testing.T) {
	f := newFixture(t, "w.txt", "walrus\n")
	f.writeMany(800)
	ix := f.openWith(Options{MaxDiskBytes: 1})
	if f.wantFirst(ix, "walrus", "w.txt"); len(f.grep(ix, "walrus")) != 1 {
		t.Error("grep misses the file")
	}
}
