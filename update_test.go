package merkledex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestWorkFollowsTheChange(t *testing.T) {
	f := newFixture(t, "a.go", source(1, 2, 3, 4, 5), "b.go", source(6, 7))
	f.commit()
	want := func(what string, f *fixture, changed, embedded int) {
		t.Helper()
		if r := f.index(); r.Changed != changed || r.Embedded != embedded {
			t.Errorf("%s: %+v, want %d changed and %d embedded", what, r, changed, embedded)
		}
	}
	want("cold", f, 2, 7)
	want("nothing", f, 0, 0)
	f.git("switch", "-qc", "other")
	f.write("a.go", source(1, 2, 30, 4, 5))
	want("one function edited", f, 1, 1)
	f.git("mv", "b.go", "c.go")
	want("rename", f, 2, 0)
	f.git("commit", "-qam", "edit")
	f.git("switch", "-q", "main")
	want("switch back", f, 3, 0)
	f.git("worktree", "add", "-q", "../tree", "other")
	want("worktree", f.at("tree"), 2, 0)
	f.git("clone", "-q", ".", "../clone")
	want("clone", f.at("clone"), 2, 0)
	f.check(os.Rename(f.at("clone").dir, f.at("moved").dir))
	want("moved folder", f.at("moved"), 2, 0)
	f.check(os.Symlink(f.dir, f.at("link").dir))
	want("through a link", f.at("link"), 0, 0)
	f.at("tree").wantFresh(f.at("tree").open())
}

func TestGitLayouts(t *testing.T) {
	f := newFixture(t, "keep/a.go", source(1), "drop/b.go", source(2), ".dockerignore", "*\n",
		"model.json", "version https://git-lfs.github.com/spec/v1\noid sha256:"+fmt.Sprintf("%064d", 1)+"\nsize 9\n")
	part := f.at("part")
	part.write("p.go", source(3))
	part.commit()
	f.commit()
	f.git("submodule", "add", "-q", "../part", "keep/one")
	f.git("submodule", "add", "-q", "../part", "keep/two")
	f.git("commit", "-qm", "submodules")
	f.git("config", "uploadpack.allowFilter", "true")

	f.git("clone", "-q", "--filter=blob:none", "--sparse", "file://"+f.dir, "../sparse")
	sparse := f.at("sparse")
	sparse.git("sparse-checkout", "set", "keep")
	sparse.git("-c", "submodule.keep/one.url="+part.dir, "submodule", "update", "-q", "--init", "keep/one")
	f.check(os.RemoveAll(f.dir)) // there is nowhere left to download from
	sparse.wantFiles(sparse.open(), ".dockerignore", ".gitmodules", "keep/a.go", "keep/one/p.go")
}

func TestFindUsesTheEnclosingIndex(t *testing.T) {
	f := newFixture(t, "sub/deep/a.go", source(1), "build/b.go", source(2), ".gitignore", "build/\n")
	f.index()
	root := f.open().Root()
	for dir, want := range map[string]string{".": root, "sub/deep": root, "build": filepath.Join(root, "build")} {
		if got, found, err := Home(f.home).Find(f.path(dir)); err != nil || got != want || found != (want == root) {
			t.Errorf("Find(%s) = %s, %v, %v", dir, got, found, err)
		}
	}
}

func TestStateFolderInsideTheWorkspaceIsLeftOut(t *testing.T) {
	f := newFixture(t, "a.go", source(1), "[state]/notes.txt", "text")
	f.home = f.path("[state]")
	f.index()
	f.wantFiles(f.open(), "a.go")
}

func TestDraftThenUpdateIsFresh(t *testing.T) {
	f := newFixture(t)
	f.writeMany(300)
	ix := f.open()
	if r, err := ix.Draft(t.Context()); err != nil || r.Drafted != 300 {
		t.Fatalf("Draft gives %+v, %v", r, err)
	}
	if len(f.search(ix, "retry")) == 0 {
		t.Error("the draft finds nothing")
	}
	f.write("d0/f0.go", source(7))
	ix = f.open()
	if r := f.update(ix); r.Drafted != 0 {
		t.Errorf("Update gives %+v", r)
	}
	f.wantFresh(ix)
}

func TestManyEditsKeepTheIndexSmall(t *testing.T) {
	f := newFixture(t)
	f.writeMany(100)
	ix := f.open()
	f.update(ix)
	fresh, edits := f.status(ix).Bytes, 1000
	if testing.Short() {
		edits = 100
	}
	for i := range edits {
		f.write(fmt.Sprintf("d%d/f%[1]d.go", i%7), source(i, i+1, i+2, 1000+i))
		if ix.Notify(); i%5 == 0 {
			f.update(ix)
		} else {
			f.search(ix, "retry")
		}
	}
	f.update(ix)
	if size, segments := f.status(ix).Bytes, len(ix.core.State().View.Segments()); size > fresh*13/10 || segments > 8+ix.core.Workers {
		t.Errorf("%d bytes in %d segments, from %d bytes", size, segments, fresh)
	}
	if _, total, err := Home(f.home).List(); err != nil || total > 2*fresh+4<<20 {
		t.Errorf("the state folder has %d bytes, %v", total, err)
	}
	f.wantFresh(ix)
}

func TestFullDiskLeavesTheLastIndex(t *testing.T) {
	f := newFixture(t, "a.go", "package a // walrus\n")
	ix := f.open()
	f.update(ix)
	ix.core.Store.BeforeStep = func(string) error { return syscall.ENOSPC }
	f.write("b.go", "package b // narwhal\n")
	if _, err := ix.Update(t.Context()); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("got %v", err)
	}
	f.wantFirst(ix, "walrus", "a.go")
	if files := f.status(f.open()).Files; files != 1 {
		t.Errorf("the stored index has %d files", files)
	}
	ix.core.Store.BeforeStep = nil
	f.update(ix)
	if files := f.status(f.open()).Files; files != 2 {
		t.Errorf("after space was freed, the stored index has %d files", files)
	}
}

func TestDiskLimit(t *testing.T) {
	f := newFixture(t)
	f.writeMany(50)
	ix := f.openWith(Options{MaxDiskBytes: 20_000})
	if _, err := ix.Update(t.Context()); !errors.Is(err, ErrDiskLimit) {
		t.Fatalf("got %v", err)
	}
	if _, size, _ := Home(f.home).List(); size > 20_000 {
		t.Errorf("the state folder has %d bytes", size)
	}
}

func TestInterruptedUpdateKeepsItsWork(t *testing.T) {
	f := newFixture(t)
	f.writeMany(100)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	model := &fakeEmbedder{id: "fake", dimensions: 8}
	model.before = func(call int) error {
		if call == 2 {
			cancel()
		}
		return nil
	}
	if _, err := f.openWith(Options{Embedder: model, Workers: 1}).Update(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	first := model.texts.Load()
	if r := f.update(f.openWith(Options{Embedder: model})); first == 0 || int(model.texts.Load()) != r.Chunks {
		t.Errorf("%d and then %d texts were embedded, for %d chunks", first, model.texts.Load()-first, r.Chunks)
	}
}

func TestStateFilesThatChangeUnderAnOpenIndex(t *testing.T) {
	for name, harm := range map[string]func(string) error{"truncated": func(p string) error { return os.Truncate(p, 0) }, "removed": os.Remove} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.writeMany(20)
			f.index()
			ix := f.open()
			f.search(ix, "retry")
			files, _ := filepath.Glob(filepath.Join(f.home, "*", "*"))
			for _, file := range files {
				f.check(harm(file))
			}
			f.wantFresh(ix)
			f.update(ix)
			if stored := f.status(f.open()).Files; stored != 20 {
				t.Errorf("the stored index has %d files", stored)
			}
		})
	}
}

func TestWritersAndReadersShareAStateFolder(t *testing.T) {
	f := newFixture(t, "fixed.go", "package p\n\nfunc Walrus() {}\n")
	f.writeMany(20)
	f.index()
	var writers, readers sync.WaitGroup
	var done atomic.Bool
	for writer := range 3 {
		ix := f.open()
		writers.Go(func() {
			for i := range 15 {
				err := os.WriteFile(f.path(fmt.Sprintf("w%d-%d.go", writer, i%4)), []byte(source(writer, i)), 0o644)
				_, updateErr := ix.Update(t.Context())
				if _, cleanErr := Home(f.home).Clean(); err != nil || updateErr != nil || cleanErr != nil && !errors.Is(cleanErr, ErrBusy) {
					t.Error(err, updateErr, cleanErr)
				}
			}
		})
		readers.Go(func() {
			for !done.Load() {
				if r, err := ix.Search(t.Context(), "Walrus", SearchOptions{}); err != nil || len(r.Hits) == 0 || r.Hits[0].Path != "fixed.go" {
					t.Errorf("got %+v, %v", r, err)
					return
				}
			}
		})
	}
	writers.Wait()
	done.Store(true)
	readers.Wait()
	if r := f.index(); r.Changed != 0 {
		t.Errorf("some changes were lost: %+v", r)
	}
	f.wantFresh(f.open())
}

func TestListAndClean(t *testing.T) {
	f := newFixture(t, "a.go", source(1))
	gone, home := f.at("gone"), Home(f.home)
	gone.write("b.go", source(2))
	f.index()
	gone.index()
	want := func(workspaces int) {
		t.Helper()
		if all, size, err := home.List(); err != nil || len(all) != workspaces || (size > 0) != (workspaces > 0) {
			t.Fatalf("List gives %+v, %d, %v", all, size, err)
		}
	}
	want(2)
	f.check(os.RemoveAll(gone.dir))
	for left, roots := range [][]string{nil, {f.dir}} {
		if freed, err := home.Clean(roots...); err != nil || freed == 0 {
			t.Fatalf("Clean(%q) gives %d, %v", roots, freed, err)
		}
		want(1 - left)
	}
	if info, err := os.Stat(f.home); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the state folder is %v, %v", info, err)
	}
}

func TestAnotherProcessesIndexIsCheckedBeforeUse(t *testing.T) {
	f := newFixture(t, "a.txt", "text", "private/p.txt", "narwhal")
	ix := f.openWith(Options{Exclude: []string{"private/"}})
	f.update(ix)
	f.index()
	f.write("b.txt", "walrus")
	ix.Notify("b.txt")
	f.wantFirst(ix, "walrus", "b.txt")
	f.wantFirst(ix, "narwhal", "")
}

func TestAnIndexThatFitsItsLimitCanBeUpdated(t *testing.T) {
	f := newFixture(t)
	f.writeMany(300)
	f.index()
	_, size, _ := Home(f.home).List()
	f.check(os.RemoveAll(f.home))
	ix := f.openWith(Options{MaxDiskBytes: size * 13 / 10})
	f.search(ix, "retry") // a draft
	for _, change := range []func(){func() {}, func() { f.write("d1/f1.go", "") }, func() { f.check(os.RemoveAll(f.path("d2"))) }, func() {
		for i := range 100 {
			f.write(fmt.Sprintf("d%d/f%d.go", i%7, i), source(i, i, i))
		}
	}} {
		change()
		f.update(ix)
		if _, now, _ := Home(f.home).List(); now > size*13/10 {
			t.Errorf("the state folder has %d bytes, from %d", now, size)
		}
	}
}

func TestTheCacheOutlastsASmallBranch(t *testing.T) {
	f := newFixture(t)
	model := &fakeEmbedder{id: "wide", dimensions: 16384} // so that few files make a large index
	f.writeMany(100)
	ix := f.openWith(Options{Embedder: model})
	f.update(ix)
	f.write(".gitignore", "d*/\n")
	f.update(ix)
	f.write(".gitignore", "")
	if r := f.update(ix); r.Embedded != 0 {
		t.Errorf("switching back gives %+v", r)
	}
}

func TestAPausedBuildHoldsUpNobody(t *testing.T) {
	f := newFixture(t, "a.txt", "walrus")
	paused := f.open()
	release, err := paused.core.Workspace().Lock(t.Context(), false)
	f.check(err)
	defer release()
	if paused.Pause(); f.index().Files != 1 {
		t.Error("the other process indexed nothing")
	}
}
