//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/merkledex/merkledex"
)

// indexAnew runs a command that should fill an index without embedding.
func indexAnew(command ...string) float64 {
	var stdout strings.Builder
	var r merkledex.Report
	ms := execute(&stdout, command).ms
	if check(json.Unmarshal([]byte(stdout.String()), &r)); r.Embedded != 0 || r.Files == 0 {
		check(fmt.Errorf("%q gave %+v", command, r))
	}
	return ms
}

func (b *bench) coldIndex() float64 {
	check(os.RemoveAll(b.home))
	return measure("merkledex", "index", b.dir).ms
}

func (b *bench) update() {
	cold := b.coldIndex()
	ms := race(21, func(int) [][]string { return [][]string{{"merkledex", "index", b.dir}, {"git", "-C", b.dir, "status"}} })
	report("`index`, nothing changed", "ms", ms[0], "git status", ms[1])

	b.git("worktree", "add", "--detach", b.path("tree"))
	output("sync")
	var times []float64
	for range b.runs {
		times = append(times, indexAnew("merkledex", "index", "--json", b.path("tree")))
		output("merkledex", "clean", b.path("tree"))
	}
	report("`index`, new worktree", "ms", median(times), "cold", cold)
	check(os.RemoveAll(b.path("tree")))

	ix := b.open()
	defer ix.Close()
	edit := b.editor(ix)
	b.watch(ix)
	report("A saved file, until `Search` has returned it", "ms", medianOf(101, func(i int) {
		word := fmt.Sprintf("zqx%dwalrus", i)
		if path := edit(word); !slices.ContainsFunc(search(ix, word), func(h merkledex.Hit) bool { return h.Path == path }) {
			check(errors.New("a saved file was not found"))
		}
	}), "", 0)
}

func (b *bench) watch(ix *merkledex.Index) {
	go func() { _ = ix.Watch(context.Background(), merkledex.WatchOptions{}) }() // a failure shows as a file that is not found
	for !must(ix.Status(context.Background())).Watching {
		time.Sleep(10 * time.Millisecond)
	}
	search(ix, questions[0])
}

// editor returns a function that adds a comment to some source file.
func (b *bench) editor(ix *merkledex.Index) func(word string) (path string) {
	paths, _, err := ix.Files(context.Background(), merkledex.Filter{Languages: []string{"go", "c", "java", "rust", "typescript"}})
	if check(err); len(paths) == 0 {
		check(errors.New("the folder has no Go, C, Java, Rust or TypeScript to edit"))
	}
	rng := rand.New(rand.NewPCG(1, 1))
	return func(word string) string {
		path := paths[rng.IntN(len(paths))]
		file := must(os.OpenFile(filepath.Join(b.dir, path), os.O_APPEND|os.O_WRONLY, 0))
		_, err := fmt.Fprintf(file, "\n// %s\n", word)
		check(errors.Join(err, file.Close()))
		return path
	}
}

func (b *bench) edits() {
	ctx, ix := context.Background(), b.open()
	defer ix.Close()
	edit := b.editor(ix)
	b.watch(ix)
	for range 10_000 {
		edit("edited")
		search(ix, "walrus") // takes the edit in by itself
	}
	must(ix.Update(ctx))
	fresh := must(merkledex.Open(b.dir, merkledex.Options{Home: b.path("fresh")}))
	defer fresh.Close()
	must(fresh.Update(ctx))
	b.watch(fresh)
	size := func(ix *merkledex.Index) float64 { return float64(must(ix.Status(ctx)).Bytes) / 1e6 }
	report("Size after 10,000 edits", "MB", size(ix), "fresh", size(fresh))
	var edited, unedited []float64
	for range 5 { // in turn, so that noise meets both alike
		edited, unedited = append(edited, warmSearch(ix)), append(unedited, warmSearch(fresh))
	}
	report("`Search` after 10,000 edits", "ms", median(edited), "fresh", median(unedited))
}
