//go:build unix

package main

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/merkledex/merkledex"
)

var questions = []string{
	"where do we retry failed requests", "parse command line flags", "allocate memory for a buffer", "read a file line by line",
	"acquire the lock with a timeout", "compute a checksum", "convert a string to a number", "sort the entries by name",
	"handle a signal", "close the connection when it is idle", "random number generator", "decompress a stream",
	"walk a directory tree", "check permissions before opening", "grow the hash table", "format a timestamp",
}

func (b *bench) cold() {
	var ms, megabytes [4][]float64
	for range b.runs {
		for i, command := range [][]string{
			{"zoekt-index", "-index", b.path("zoekt"), b.dir},
			{"merkledex", "index", "--draft", b.dir},
			{"merkledex", "search", "-C", b.dir, questions[0]},
			{"merkledex", "index", b.dir},
		} {
			if check(os.RemoveAll(b.home)); i == 0 {
				check(os.RemoveAll(b.path("zoekt")))
			}
			output("sync")
			c := measure(command...)
			ms[i], megabytes[i] = append(ms[i], c.ms), append(megabytes[i], c.megabytes)
		}
	}
	report("`index`, cold", "ms", median(ms[3]), "zoekt-index", median(ms[0]))
	report("`index --draft`, cold", "ms", median(ms[1]), "zoekt-index", median(ms[0]))
	report("A first `search`", "ms", median(ms[2]), "zoekt-index", median(ms[0]))
	report("Peak memory of `index`", "MB", median(megabytes[3]), "zoekt-index", median(megabytes[0]))
	report("Size on disk", "MB", megabytesIn(b.home), "zoekt", megabytesIn(b.path("zoekt")))
	if b.semble {
		c := measure(b.sembleCommand("index")...)
		report("`index`, cold", "ms", median(ms[3]), "semble", c.ms)
		report("Peak memory of `index`", "MB", median(megabytes[3]), "semble", c.megabytes)
	}
}

// open returns the up-to-date index of the copy, and builds zoekt's if that is missing.
func (b *bench) open() *merkledex.Index {
	if _, err := os.Stat(b.path("zoekt")); err != nil {
		measure("zoekt-index", "-index", b.path("zoekt"), b.dir)
	}
	measure("merkledex", "index", b.dir)
	ix := must(merkledex.Open(b.dir, merkledex.Options{}))
	must(ix.Update(context.Background()))
	return ix
}

func search(ix *merkledex.Index, query string) []merkledex.Hit {
	return must(ix.Search(context.Background(), query, merkledex.SearchOptions{})).Hits
}

func warmSearch(ix *merkledex.Index) float64 {
	return medianOf(50*len(questions), func(i int) { search(ix, questions[i%len(questions)]) })
}

// names returns some long names that the folder declares, as selective patterns.
func names(ix *merkledex.Index) (all []string) {
	long := regexp.MustCompile(`^\w{12,}$`)
	for _, question := range questions {
		hits := search(ix, question)
		if i := slices.IndexFunc(hits, func(h merkledex.Hit) bool { return long.MatchString(h.Symbol) }); i >= 0 {
			all = append(all, hits[i].Symbol)
		}
	}
	if len(all) == 0 {
		check(os.ErrNotExist)
	}
	return all
}

func (b *bench) query() {
	ix := b.open()
	defer ix.Close()
	patterns := names(ix)
	ms := race(2*len(questions), func(i int) [][]string {
		pattern := patterns[i%len(patterns)]
		return [][]string{
			{"merkledex", "search", "-C", b.dir, questions[i%len(questions)]},
			{"rg", pattern, b.dir},
			{"zoekt", "-index_dir", b.path("zoekt"), pattern},
		}
	})
	report("`search`, whole process", "ms", ms[0], "ripgrep", ms[1])
	report("`search`, whole process", "ms", ms[0], "zoekt", ms[2])
	if b.semble {
		report("`Search`, warm", "ms", warmSearch(ix), "semble", b.sembleWarmSearch())
	} else {
		report("`Search`, warm", "ms", warmSearch(ix), "", 0)
	}
	var words []string
	for i := 0; len(words) < 5000; i++ {
		for _, hit := range search(ix, questions[i%len(questions)]) {
			words = append(words, strings.Fields(hit.Text)...)
		}
	}
	long := questions[0] + "\n\n" + strings.Join(words[:5000], " ")
	report("`Search`, warm, 5,000 words", "ms", medianOf(21, func(int) { search(ix, long) }), "", 0)
}

func (b *bench) grep() {
	ix := b.open()
	defer ix.Close()
	patterns := names(ix)
	ms := race(2*len(patterns), func(i int) [][]string {
		pattern := patterns[i%len(patterns)]
		return [][]string{{"merkledex", "grep", "--dir", b.dir, pattern}, {"rg", pattern, b.dir}}
	})
	report("`grep` for a name, whole process", "ms", ms[0], "ripgrep", ms[1])
	report("`Grep` for a name, warm", "ms", medianOf(10*len(patterns), func(i int) {
		must(ix.Grep(context.Background(), patterns[i%len(patterns)], merkledex.GrepOptions{}, func(merkledex.GrepFile) error { return nil }))
	}), "", 0)
	for _, pattern := range []string{`[a-z]{20,}`, `\d+\.\d+\.\d+`, `\w+\s+\w+\s+\w+\s*=\s*\d`, `if`} {
		ms := race(3, func(int) [][]string {
			return [][]string{{"merkledex", "grep", "--dir", b.dir, "-n", pattern}, {"rg", "-n", pattern, b.dir}}
		})
		report("`grep -n '"+pattern+"'`", "ms", ms[0], "ripgrep", ms[1])
	}
}
