package merkle

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"
)

// catchUp does what the owner of a watcher does before each query.
func catchUp(w workspace, s *Scanner, watcher *Watcher, tree *Tree) *Tree {
	if paths, all := watcher.Take(); all || paths != nil {
		tree, _ = w.scan(s, Request{Previous: tree, Paths: paths})
	}
	return tree
}

func awaitReady(t *testing.T, w *Watcher) {
	t.Helper()
	select {
	case <-w.Ready():
	case <-time.After(10 * time.Second):
		t.Fatal("the watcher never signalled")
	}
}

func TestWatch(t *testing.T) {
	for name, start := range map[string]newNotifier{"system": newSystemNotifier, "portable": newPortableNotifier} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, "a.go", "p/q/b.go", "build/out", ".gitignore=build/")
			w.git("init", "-b", "main")
			w.commitAll()
			settle()
			s := w.scanner()
			watcher := must(s.watch(t.Context(), WatchOptions{Debounce: time.Millisecond}, start))
			defer watcher.Close()
			tree := w.fresh()
			step := func(what string, change func()) {
				t.Helper()
				change()
				tree = catchUp(w, s, watcher, tree)
				w.wantFresh(what, tree)
			}

			w.write("build/more")
			if paths, all := watcher.Take(); paths != nil || all {
				t.Fatalf("after reads and a write in an ignored folder, Take = %q, %v", paths, all)
			}
			w.write("a.go=new")
			awaitReady(t, watcher)
			paths, _ := watcher.Take()
			equal(t, "one write", paths, []string{"a.go"})

			step("save by rename", func() {
				w.write("a.tmp=newer")
				w.check(os.Rename(w.path("a.tmp"), w.path("a.go")))
			})
			step("move a folder", func() { w.check(os.Rename(w.path("p"), w.path("r"))) })
			step("write in the moved folder", func() { w.write("r/q/b.go=new") })
			step("create a secret", func() { w.write(".env=A=1") })
			step("ignore a file", func() { w.write(".merkledexignore=b.go") })
			step("stop ignoring a folder", func() { w.write(".gitignore=*.log", "x.log") })
			step("write in that folder", func() { w.write("build/out=new") })
			step("track an ignored file", func() { w.git("add", "-f", "x.log") })
			step("switch branches there and back", func() {
				w.git("switch", "-c", "other")
				w.commitAll()
				w.git("switch", "main")
				w.git("switch", "other")
			})
			step("overflow", func() {
				for i := range maxPending + 1 {
					watcher.note(fmt.Sprint(i))
				}
				w.write("a.go=after the overflow")
			})
			if watcher.Polling() {
				t.Error("it fell back to polling")
			}
		})
	}
}

// A limitedNotifier runs out of watches at one folder.
type limitedNotifier struct{ notifier }

func (n limitedNotifier) add(dir string) error {
	if dir == "last" {
		return errors.New("no watches are left")
	}
	return n.notifier.add(dir)
}

func TestPollingTakesOverWhenWatchesRunOut(t *testing.T) {
	w := newWorkspace(t, "a.go")
	s := w.scanner()
	watcher := must(s.watch(t.Context(), WatchOptions{Poll: time.Millisecond}, func(root string, changed func(string)) (notifier, error) {
		return limitedNotifier{must(newSystemNotifier(root, changed))}, nil
	}))
	defer watcher.Close()
	if watcher.Polling() {
		t.Fatal("polling from the start")
	}
	w.write("last/b.go")
	tree := catchUp(w, s, watcher, nil)
	w.write("last/c.go")
	awaitReady(t, watcher)
	if tree = catchUp(w, s, watcher, tree); !watcher.Polling() || !slices.Contains(listed(tree), "last/c.go") {
		t.Errorf("Polling = %v, files = %q", watcher.Polling(), listed(tree))
	}
}

func TestRescanAsksForEverything(t *testing.T) {
	watcher := must(newWorkspace(t).scanner().Watch(t.Context(), WatchOptions{Rescan: time.Millisecond}))
	defer watcher.Close()
	awaitReady(t, watcher)
	if _, all := watcher.Take(); !all {
		t.Error("all is false")
	}
}
