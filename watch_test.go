package merkledex

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// watch returns once the first update is done.
func (f *fixture) watch(o WatchOptions) *Index {
	ix := f.open()
	f.watchWith(ix, o)
	return ix
}

func (f *fixture) watchWith(ix *Index, o WatchOptions) {
	f.Helper()
	done := make(chan error, 1)
	go func() { done <- ix.Watch(context.Background(), o) }()
	f.Cleanup(func() { f.check(ix.Close()); f.check(<-done) })
	f.await("the first update", func() bool { s := f.status(ix); return s.Watching && !s.Updated.IsZero() })
}

func (f *fixture) await(what string, happened func() bool) {
	f.Helper()
	for deadline := time.Now().Add(30 * time.Second); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("%s never came", what)
		}
	}
}

func TestSearchSeesWhatWasJustWritten(t *testing.T) {
	for name, o := range map[string]WatchOptions{"events": {Debounce: time.Hour}, "polling": {Poll: true}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "a.go", source(1), "b.go", source(2))
			f.commit()
			ix := f.watch(o)
			if s := f.status(f.open()); !s.Watching || s.Polling != o.Poll {
				t.Errorf("another process sees %+v", s)
			}

			f.write("new/deep/c.txt", "walrus")
			f.wantFirst(ix, "walrus", "new/deep/c.txt")
			f.write("a.tmp", "narwhal")
			f.check(os.Rename(f.path("a.tmp"), f.path("a.go")))
			f.wantFirst(ix, "narwhal", "a.go")
			f.write(".gitignore", "new/\n")
			f.wantFirst(ix, "walrus", "")
			f.write(".env", "KEY=manatee", "server.key", "manatee")
			f.wantFirst(ix, "manatee", "")

			f.git("switch", "-qc", "other")
			f.git("rm", "-q", "b.go")
			f.commit()
			for _, branch := range []string{"main", "other", "main"} {
				f.git("switch", "-q", branch)
			}
			f.wantFresh(ix)
		})
	}
}

func TestSubscribersMissNoChange(t *testing.T) {
	f := newFixture(t, "a.go", source(1))
	ix := f.watch(WatchOptions{Debounce: time.Millisecond})
	ctx, cancel := context.WithCancel(t.Context())
	prompt, slow := ix.Subscribe(t.Context()), ix.Subscribe(ctx)
	for _, path := range []string{"c.go", "b.go"} {
		f.write(path, source(2))
		for event := range prompt {
			if slices.Contains(event.Changed, path) {
				break
			}
		}
	}
	cancel()
	event := <-slow
	if changed := slices.DeleteFunc(event.Changed, func(p string) bool { return p == "a.go" }); !slices.Equal(changed, []string{"b.go", "c.go"}) || event.Progress == nil {
		t.Errorf("got %+v", event)
	}
	if _, open := <-slow; open {
		t.Error("the channel stayed open")
	}
}

func TestHostEventsAndPause(t *testing.T) {
	f := newFixture(t, "a.go", source(1))
	ix := f.watch(WatchOptions{HostEvents: true})
	f.write("b.txt", "walrus")
	f.wantFirst(ix, "walrus", "")
	ix.Notify(f.path("b.txt"), "/outside/the/root")
	f.wantFirst(ix, "walrus", "b.txt")

	ix.Pause()
	f.write("c.txt", "narwhal")
	ix.Notify("c.txt")
	if f.wantFirst(ix, "narwhal", ""); !f.status(ix).Paused {
		t.Error("the status does not say paused")
	}
	ix.Resume()
	f.await("the update", func() bool { return f.status(ix).Files == 3 })
}

func TestWatcherSavesAndThenWritesNothing(t *testing.T) {
	f := newFixture(t, "a.go", source(1))
	time.Sleep(50 * time.Millisecond) // so that the file's times can be trusted
	ix := f.watch(WatchOptions{Rescan: 10 * time.Millisecond})
	f.await("a saved index", func() bool { return f.status(f.open()).Files == 1 && !f.status(ix).Building })
	stamps := func() (all []time.Time) {
		files, _ := filepath.Glob(filepath.Join(f.home, "*", "*"))
		for _, file := range files {
			info, err := os.Stat(file)
			f.check(err)
			all = append(all, info.ModTime())
		}
		return all
	}
	before, events := stamps(), ix.Subscribe(t.Context())
	select {
	case event := <-events:
		t.Errorf("an idle watcher read files: %+v", event)
	case <-time.After(1500 * time.Millisecond):
	}
	if !slices.Equal(before, stamps()) {
		t.Error("an idle watcher wrote to the state folder")
	}
}
