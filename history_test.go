package merkledex

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// record commits files, which need not differ, with a message.
func (f *fixture) record(message string, files ...string) {
	f.Helper()
	if _, err := os.Stat(f.path(".git")); err != nil {
		f.git("init", "-q", "-b", "main")
	}
	f.write(files...)
	f.git("add", "-A")
	f.git("commit", "-q", "--allow-empty", "-m", message)
}

func (f *fixture) history(ix *Index, query string, o HistoryOptions) HistoryResults {
	f.Helper()
	o.Mode = Lexical
	results, err := ix.History(f.Context(), query, o)
	f.check(err)
	return results
}

// wantCommits checks the subjects that a query finds, in any order.
func (f *fixture) wantCommits(ix *Index, query string, want ...string) []Commit {
	f.Helper()
	var got []string
	commits := f.history(ix, query, HistoryOptions{}).Commits
	for _, c := range commits {
		got = append(got, c.Subject)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		f.Fatalf("%q finds %q, want %q", query, got, want)
	}
	return commits
}

func (f *fixture) wantRead(ix *Index, want int) {
	f.Helper()
	if read, err := ix.UpdateHistory(f.Context()); err != nil || read != want {
		f.Fatalf("read %d commits (%v), want %d", read, err, want)
	}
}

func (f *fixture) wantFreshHistory(ix *Index) {
	f.Helper()
	fresh, err := Open(f.dir, Options{Home: f.home + "-fresh", Workers: 1})
	f.check(err)
	defer os.RemoveAll(f.home + "-fresh")
	defer fresh.Close()
	got, want := f.history(ix, "retry walrus step", HistoryOptions{Limit: 30}), f.history(fresh, "retry walrus step", HistoryOptions{Limit: 30})
	if len(want.Commits) == 0 || !reflect.DeepEqual(got, want) {
		f.Fatalf("got\n%+v\nbut a fresh history gives\n%+v", got, want)
	}
}

func (f *fixture) historyFiles(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(f.home, "workspaces", "*.history"+pattern))
	return paths
}

// importCommits adds n commits quickly.
func (f *fixture) importCommits(n int) {
	f.Helper()
	f.git("init", "-q", "-b", "main")
	var stream strings.Builder
	for i := range n {
		message, text := fmt.Sprintf("Step %s number%d", vocabulary[i%len(vocabulary)], i), source(i)
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter t <t@example.com> %d +0000\ndata %d\n%s\nM 644 inline f%d.go\ndata %d\n%s\n",
			1_700_000_000+i, len(message), message, i%50, len(text), text)
	}
	cmd := exec.Command("git", "-C", f.dir, "fast-import", "--quiet")
	cmd.Stdin = strings.NewReader(stream.String())
	f.check(cmd.Run())
}

func TestHistoryFinds(t *testing.T) {
	f := newFixture(t)
	f.record("Start", "net/backoff.go", "package net\n\nfunc feedWalrus() {}\n", "doc/résumé 1.txt", "otter\n")
	f.record("Tidy\n\nThe timeout was too short.", "net/backoff.go", "package net\n-- a/.env\n++ b/x\n")
	f.record("Binary", "logo.png", "\x00walrus")
	ix := f.open()

	tidy := f.wantCommits(ix, "timeout", "Tidy")[0]
	if len(tidy.ID) != 40 || tidy.Author != "t" || tidy.Time.IsZero() || tidy.Body != "The timeout was too short." || !slices.Equal(tidy.Paths, []string{"net/backoff.go"}) {
		t.Errorf("the commit is %+v", tidy)
	}
	for _, c := range f.wantCommits(ix, "walrus", "Start", "Tidy") {
		last := c.Changes[len(c.Changes)-1]
		if want := map[string]string{"Start": "\n+func feedWalrus", "Tidy": "\n-func feedWalrus() {}\n+-- a/.env"}[c.Subject]; last.Path != "net/backoff.go" || !strings.Contains(last.Text, want) {
			t.Errorf("%s shows %+v", c.Subject, c.Changes)
		}
	}
	f.wantCommits(ix, "logo", "Binary")
	if c := f.wantCommits(ix, "otter", "Start")[0]; c.Changes[0].Path != "doc/résumé 1.txt" {
		t.Errorf("an odd name gives %+v", c.Changes)
	}
	got := f.history(ix, "walrus", HistoryOptions{Filter: Filter{Paths: []string{"doc"}}})
	if len(got.Commits) != 1 || len(got.Commits[0].Changes) > 0 || got.Coverage != (HistoryCoverage{3, 0, "diffs"}) {
		t.Errorf("a filter gives %+v", got)
	}
	if !f.status(ix).Updated.IsZero() {
		t.Error("the files were indexed too")
	}
	sub := f.at("work/doc")
	if c := sub.wantCommits(sub.open(), "otter walrus timeout", "Start")[0]; !slices.Equal(c.Paths, []string{"résumé 1.txt"}) {
		t.Errorf("a subfolder gives %+v", c)
	}
}

func TestHistoryIsIncremental(t *testing.T) {
	f := newFixture(t)
	f.git("init", "-q", "-b", "main")
	ix := f.open()
	f.wantCommits(ix, "walrus")
	f.record("Base", "a.txt", "retry\n")
	f.record("Old", "b.txt", "walrus\n")
	f.wantRead(ix, 2)
	f.wantRead(ix, 0)

	f.git("checkout", "-q", "-b", "side", "HEAD~")
	f.record("Side", "c.txt", "walrus again\n")
	f.wantRead(ix, 1)
	f.wantCommits(ix, "walrus", "Side")
	f.git("checkout", "-q", "main")
	f.wantRead(ix, 0)
	f.wantCommits(ix, "walrus", "Old")

	f.git("rebase", "-q", "side")
	f.git("commit", "-q", "--amend", "-m", "New")
	f.git("reflog", "expire", "--expire=now", "--all")
	f.git("prune") // the last head is gone
	f.wantRead(ix, 1)
	f.wantCommits(ix, "walrus", "New", "Side")
	for i := range 12 {
		f.record(fmt.Sprint("Step ", i), "a.txt", source(i))
		f.wantRead(ix, 1)
	}
	if segments := f.historyFiles("*.seg"); len(segments) > 9 {
		t.Errorf("there are %d segments", len(segments))
	}
	f.wantFreshHistory(ix)
}

func TestHistoryOfClones(t *testing.T) {
	f := newFixture(t)
	f.record("First", "a.txt", "walrus\n")
	f.record("Second", "otter.txt", "heron\n")
	f.record("Third", "otter.txt", "retry\n")
	f.git("config", "uploadpack.allowFilter", "true")
	clone := func(name, option string) (*fixture, *Index) {
		f.git("clone", "-q", option, "file://"+filepath.ToSlash(f.dir), f.at(name).dir)
		return f.at(name), f.at(name).open()
	}

	shallow, ix := clone("shallow", "--depth=2")
	shallow.wantCommits(ix, "walrus") // the oldest commit only seems to add it
	shallow.wantCommits(ix, "second", "Second")
	shallow.git("fetch", "-q", "--unshallow")
	shallow.wantRead(ix, 2)
	shallow.wantCommits(ix, "walrus heron", "First", "Second", "Third")
	shallow.wantFreshHistory(ix)

	for filter, want := range map[string]string{"blob:none": "paths", "tree:0": "messages"} {
		partial, ix := clone(want, "--filter="+filter)
		partial.git("config", "protocol.file.allow", "always")
		packs := func() []string { p, _ := filepath.Glob(partial.path(".git/objects/pack/*")); return p }
		before, got := packs(), partial.history(ix, "first otter heron", HistoryOptions{})
		if got.Coverage.Detail != want || len(got.Commits) != map[string]int{"paths": 3, "messages": 1}[want] || !slices.Equal(packs(), before) {
			t.Errorf("%s gives %+v, and has the packs %q after %q", filter, got, packs(), before)
		}
	}
}

func TestHistoryHidesPaths(t *testing.T) {
	f := newFixture(t)
	padding := strings.Repeat("SHARED=line\n", 20)
	f.record("Leak", "app/.env", padding+"KEY=walrus\n", "gen/out.txt", "otter\n", "local.cfg", "heron\n", "opt/a.txt", "egret\n")
	f.check(errors.Join(os.Remove(f.path("app/.env")), os.Remove(f.path("local.cfg"))))
	f.record("Rename", "app/settings.txt", padding)
	ix := f.openWith(Options{Exclude: []string{"opt/"}})
	f.wantCommits(ix, "walrus env egret")
	f.wantCommits(ix, "otter heron", "Leak", "Rename")

	f.write("gen/.merkledexignore", "out.txt\n", ".gitignore", "*.cfg\n")
	f.wantCommits(ix, "otter heron")
	if c := f.wantCommits(ix, "leak", "Leak")[0]; len(c.Paths) > 0 {
		t.Errorf("the paths are %q", c.Paths)
	}
	if got := f.history(ix, "leak", HistoryOptions{Filter: Filter{Paths: []string{".env"}}}); len(got.Commits) > 0 {
		t.Errorf("a filter finds %+v", got)
	}
	f.check(os.Remove(f.path("gen/.merkledexignore")))
	f.wantCommits(ix, "otter", "Leak")
	f.wantCommits(f.open(), "egret", "Leak")
}

func TestHistoryRunsNothingThatTheRepositoryNames(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the program is a shell script")
	}
	f := newFixture(t)
	f.record("Start", "a.txt", "one\n", ".gitattributes", "* diff=own filter=own\n")
	f.record("Change", "a.txt", "walrus\n")
	program, mark := f.home+"-program", f.home+"-ran"
	f.check(os.WriteFile(program, []byte("#!/bin/sh\ntouch "+mark+"\n"), 0o755))
	for _, key := range []string{
		"diff.external", "diff.own.command", "diff.own.textconv", "filter.own.clean", "filter.own.smudge",
		"core.pager", "pager.diff-tree", "core.fsmonitor", "gpg.program",
	} {
		f.git("config", key, program)
	}
	for _, setting := range []string{"log.showSignature=true", "diff.noprefix=true", "color.ui=always", "format.pretty=oneline", "i18n.logOutputEncoding=UTF-16"} {
		key, value, _ := strings.Cut(setting, "=")
		f.git("config", key, value)
	}
	t.Setenv("GIT_DIR", f.home)
	f.wantCommits(f.open(), "walrus", "Change")
	if _, err := os.Stat(mark); err == nil {
		t.Error("the program ran")
	}
}

func TestHistoryResumesAndRepairs(t *testing.T) {
	f := newFixture(t)
	f.importCommits(300)
	ix := f.openWith(Options{Workers: 1})
	if got := f.history(ix, "step", HistoryOptions{NoUpdate: true}); len(got.Commits) > 0 {
		t.Errorf("before any update, got %+v", got)
	}
	ctx, cancel := context.WithCancel(t.Context())
	_, err := ix.History(ctx, "step", HistoryOptions{Progress: func(done, _ int) {
		if done == 50 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	part := f.history(ix, "number299", HistoryOptions{NoUpdate: true})
	if c := part.Coverage; len(part.Commits) != 1 || c.Commits < 50 || c.Pending == 0 || c.Commits+c.Pending != 300 {
		t.Fatalf("after an interruption, got %+v", part)
	}
	f.wantRead(ix, part.Coverage.Pending)
	f.wantFreshHistory(ix)

	for _, pattern := range []string{"*.seg", ""} {
		path := f.historyFiles(pattern)[0]
		data, err := os.ReadFile(path)
		f.check(err)
		clear(data[len(data)/3 : len(data)*9/10])
		f.check(os.WriteFile(path, data, 0o600))
		f.wantFreshHistory(ix)
	}
	f.check(os.Remove(f.historyFiles("*.seg")[0]))
	f.wantFreshHistory(ix)
}

func TestHistoryInTheStateFolder(t *testing.T) {
	f := newFixture(t)
	f.record("Start", "a.txt", "walrus\n")
	ix, home := f.open(), Home(f.home)
	f.wantRead(ix, 1)
	all, size, err := home.List()
	if f.check(err); len(all) != 1 || all[0].Commits != 1 || all[0].Bytes != size || size == 0 {
		t.Fatalf("the list is %+v, of %d bytes", all, size)
	}
	_, err = home.Clean()
	f.check(err)
	f.wantRead(ix, 0)
	if freed, err := home.Clean(f.dir); err != nil || freed != size || len(f.historyFiles("*")) > 0 {
		t.Fatalf("%d bytes were freed (%v), and %q stay", freed, err, f.historyFiles("*"))
	}
	if _, err := f.openWith(Options{MaxDiskBytes: 100}).UpdateHistory(t.Context()); !errors.Is(err, ErrDiskLimit) {
		t.Errorf("a full disk gives %v", err)
	}
	f.wantRead(ix, 1)
	f.check(os.RemoveAll(f.dir))
	if _, err := home.Clean(); err != nil || len(f.historyFiles("*")) > 0 {
		t.Fatalf("after the folder has gone, %q stay (%v)", f.historyFiles("*"), err)
	}
}

func TestHistoryErrors(t *testing.T) {
	f := newFixture(t)
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(f.dir))
	ix := f.open()
	if _, err := ix.History(t.Context(), "x", HistoryOptions{}); !errors.Is(err, ErrNoRepository) {
		t.Errorf("a plain folder gives %v", err)
	}
	if _, err := ix.History(t.Context(), " ", HistoryOptions{}); !errors.Is(err, ErrEmptyQuery) {
		t.Errorf("no query gives %v", err)
	}
	t.Setenv("PATH", f.dir)
	if _, err := ix.UpdateHistory(t.Context()); !errors.Is(err, ErrNoGit) {
		t.Errorf("no git gives %v", err)
	}
}

var historyCorpus = flag.String("history-corpus", "", "a git repository for BenchmarkHistory to read")

// BenchmarkHistory times a first build, "git log -p" over the same commits, and a search.
func BenchmarkHistory(b *testing.B) {
	if *historyCorpus == "" {
		b.Skip("name a repository with -history-corpus")
	}
	seconds := map[string]float64{}
	timed := func(unit string, work func() error) {
		start := time.Now()
		if err := work(); err != nil {
			b.Fatal(err)
		}
		seconds[unit] += time.Since(start).Seconds()
	}
	for b.Loop() {
		ix, err := Open(*historyCorpus, Options{Home: b.TempDir()})
		if err != nil {
			b.Fatal(err)
		}
		timed("git-log-s", exec.Command("git", "-C", *historyCorpus, "log", "-p").Run)
		timed("build-s", func() error { _, err := ix.UpdateHistory(b.Context()); return err })
		timed("search-s", func() error {
			_, err := ix.History(b.Context(), "fix a crash on empty input", HistoryOptions{})
			return err
		})
		ix.Close()
	}
	for unit, total := range seconds {
		b.ReportMetric(total/float64(b.N), unit)
	}
}
