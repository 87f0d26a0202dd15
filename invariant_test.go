package merkledex

import (
	"errors"
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"
)

// A world is a workspace and its index, beside a plain record of what they hold.
type world struct {
	*fixture
	ix       *Index
	contents map[string]string
	buffers  map[string]string
	branch   map[string]string // the contents of the other branch
	crashes  int
}

var worldPaths = []string{"a.go", "b.go", "retry.go", "lib/queue.py", "lib/token.go", "lib/deep/c_test.go", "doc/socket.md", "x.txt"}

func drawContent(t *rapid.T) string {
	return source(rapid.SliceOfN(rapid.IntRange(0, 40), 0, 5).Draw(t, "functions")...)
}

// become makes the folder hold these files.
func (w *world) become(contents map[string]string) {
	for path := range w.contents {
		if _, kept := contents[path]; !kept {
			w.check(os.Remove(w.path(path)))
		}
	}
	for path, content := range contents {
		if old, had := w.contents[path]; !had || old != content {
			w.write(path, content)
		}
	}
	w.contents = contents
}

func (w *world) edit(change func(contents map[string]string)) {
	contents := maps.Clone(w.contents)
	change(contents)
	w.become(contents)
}

func (w *world) reopen(t *rapid.T) {
	w.ix, w.buffers = w.openWith(Options{Workers: rapid.IntRange(1, 3).Draw(t, "workers")}), map[string]string{}
}

// updateWith updates, and calls fault in place of one step of writing.
func (w *world) updateWith(t *rapid.T, fault func() error) error {
	var mu sync.Mutex
	steps := rapid.IntRange(0, 14).Draw(t, "step")
	w.ix.core.Store.BeforeStep = func(string) error {
		mu.Lock()
		defer mu.Unlock()
		if steps--; steps == -1 {
			return fault()
		}
		return nil
	}
	defer func() { w.ix.core.Store.BeforeStep = nil }()
	_, err := w.ix.Update(t.Context())
	return err
}

func (w *world) crash(t *rapid.T) {
	w.crashes++
	wreck := filepath.Join(filepath.Dir(w.dir), "home"+strconv.Itoa(w.crashes))
	before := w.stored()
	w.check(w.updateWith(t, func() error { return os.CopyFS(wreck, os.DirFS(w.home)) }))
	after := w.stored()
	if _, err := os.Stat(wreck); err != nil {
		return // the update had fewer steps
	}
	w.check(w.ix.Close())
	w.home = wreck
	if left := w.stored(); left != before && left != after {
		t.Fatalf("the crash left %d chunks, but there were %d before the update and %d after", left, before, after)
	}
	w.reopen(t)
}

// stored counts the chunks that another process would find.
func (w *world) stored() int {
	other := w.open()
	defer other.Close()
	return w.status(other).Chunks
}

func (w *world) damage(t *rapid.T) {
	w.check(w.ix.Close())
	files, err := filepath.Glob(filepath.Join(w.home, "*", "*.[sm][ea][gn]*"))
	if w.check(err); len(files) > 0 {
		path := files[rapid.IntRange(0, 99).Draw(t, "file")%len(files)]
		data, err := os.ReadFile(path)
		w.check(err)
		at := int(rapid.Float64Range(0, 1).Draw(t, "place") * float64(len(data)-1))
		switch how := rapid.IntRange(0, 2).Draw(t, "how"); {
		case how == 0 || len(data) == 0:
			w.check(os.Remove(path))
		case how == 1:
			w.check(os.Truncate(path, int64(at)))
		default:
			data[at] ^= 0x10
			w.check(os.WriteFile(path, data, 0o600))
		}
	}
	w.reopen(t)
}

func (w *world) compare(t *rapid.T) {
	w.update(w.ix)
	files := fstest.MapFS{}
	for _, layer := range []map[string]string{w.contents, w.buffers} {
		for path, content := range layer {
			files[path] = &fstest.MapFile{Data: []byte(content)}
		}
	}
	fresh, err := OpenFS(files, Options{})
	w.check(err)
	defer fresh.Close()
	_, err = fresh.Update(t.Context())
	w.check(err)
	w.wantSame(w.ix, fresh)
}

func (w *world) actions() map[string]func(*rapid.T) {
	somePath := rapid.SampledFrom(worldPaths)
	write := func(t *rapid.T) {
		w.edit(func(c map[string]string) { c[somePath.Draw(t, "path")] = drawContent(t) })
	}
	return map[string]func(*rapid.T){
		"write":  write,
		"delete": func(t *rapid.T) { w.edit(func(c map[string]string) { delete(c, somePath.Draw(t, "path")) }) },
		"rename or copy": func(t *rapid.T) {
			from, to, keep := somePath.Draw(t, "from"), somePath.Draw(t, "to"), rapid.Bool().Draw(t, "keep")
			w.edit(func(c map[string]string) {
				if c[to] = c[from]; !keep {
					delete(c, from)
				}
			})
		},
		"change the ignore rules": func(t *rapid.T) {
			file := rapid.SampledFrom([]string{".gitignore", "lib/.merkledexignore"}).Draw(t, "file")
			w.edit(func(c map[string]string) {
				c[file] = rapid.SampledFrom([]string{"", "*.go\n!a.go", "deep/", "lib/*\n!lib/queue.py"}).Draw(t, "rules")
			})
		},
		"switch branch": func(*rapid.T) {
			other := w.branch
			w.branch = w.contents
			w.become(other)
		},
		"set a buffer": func(t *rapid.T) {
			path, content := somePath.Draw(t, "path"), drawContent(t)
			w.buffers[path] = content
			w.check(w.ix.SetBuffer(path, []byte(content)))
		},
		"drop the buffers": func(*rapid.T) {
			for _, path := range slices.Sorted(maps.Keys(w.buffers)) {
				w.check(w.ix.DropBuffer(path))
			}
			clear(w.buffers)
		},
		"search while behind": func(*rapid.T) { w.search(w.ix, "retry request") },
		"reopen":              func(t *rapid.T) { w.check(w.ix.Close()); w.reopen(t) },
		"update elsewhere":    func(*rapid.T) { w.index() },
		"clean": func(*rapid.T) {
			_, err := Home(w.home).Clean()
			w.check(err)
		},
		"fail a write": func(t *rapid.T) {
			write(t)
			if err := w.updateWith(t, func() error { return syscall.ENOSPC }); err != nil && !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("a full disk gave: %v", err)
			}
		},
		"crash":   func(t *rapid.T) { write(t); w.crash(t) },
		"damage":  w.damage,
		"compare": func(t *rapid.T) { write(t); w.compare(t) },
	}
}

// After any edits, crashes and failures, an updated index answers as a fresh one.
func TestUpdatedIndexAnswersAsAFreshOne(t *testing.T) {
	if checks := flag.Lookup("rapid.checks"); checks.Value.String() == checks.DefValue {
		defer flag.Set("rapid.checks", checks.DefValue) //nolint:errcheck // it is the flag's own default
		if err := checks.Value.Set("40"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{fixture: newFixture(t), contents: map[string]string{}, branch: map[string]string{"a.go": source(1, 2), "b.go": source(3)}}
		w.reopen(t)
		t.Repeat(w.actions())
		w.compare(t)
		w.check(w.ix.Close())
		w.check(fs.WalkDir(os.DirFS(w.dir), ".", func(path string, entry fs.DirEntry, err error) error {
			if _, ours := w.contents[path]; err == nil && !entry.IsDir() && !ours {
				t.Fatalf("%s was written in the workspace", path)
			}
			return err
		}))
	})
}
