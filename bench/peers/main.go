//go:build unix

// Command peers times Merkledex beside other tools, on a copy of a folder.
// docs/benchmarks.md has the method and the figures.
//
//	go run ./bench/peers [-only cold,query,grep,update,edits,sync] [-semble] [DIR]
//
// DIR is Go's own source by default. It needs git and ripgrep, and installs zoekt
// and, if asked, semble under the user's cache folder.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	module = "github.com/merkledex/merkledex"
	zoekt  = "github.com/sourcegraph/zoekt/cmd/%s@v0.0.0-20260114143800-c747a3bccc2a"
)

// A bench holds the folders of one run.
type bench struct {
	scratch, tools string
	dir, home      string // the copy, and its state folder
	runs           int
	semble         bool
}

func main() {
	log.SetFlags(0)
	var b bench
	only := flag.String("only", "", "comma-separated `parts` to run (default all)")
	flag.IntVar(&b.runs, "runs", 3, "cold runs to take the median of")
	flag.BoolVar(&b.semble, "semble", false, "also run semble, which takes minutes")
	flag.Parse()
	if err := b.run(flag.Arg(0), *only); err != nil {
		log.Fatal(err)
	}
}

// A failure ends the run, which then cleans up.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (b *bench) run(source, only string) (err error) {
	if b.scratch, err = os.MkdirTemp("", "merkledex-bench"); err != nil {
		return err
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.error
		default:
			panic(r)
		}
		err = errors.Join(err, os.RemoveAll(b.scratch))
	}()
	b.prepare(cmp.Or(source, filepath.Join(strings.TrimSpace(output("go", "env", "GOROOT")), "src")))
	for _, part := range []struct {
		name string
		run  func()
	}{{"cold", b.cold}, {"query", b.query}, {"grep", b.grep}, {"update", b.update}, {"sync", b.sync}, {"edits", b.edits}} {
		if only == "" || slices.Contains(strings.Split(only, ","), part.name) {
			part.run()
		}
	}
	return nil
}

func (b *bench) prepare(source string) {
	b.tools = filepath.Join(must(os.UserCacheDir()), "merkledex-bench")
	b.dir, b.home = b.path("source"), b.path("home")
	check(errors.Join(os.Setenv("MERKLEDEX_HOME", b.home), os.Setenv("MERKLEDEX_NO_BACKGROUND", "1"), os.Setenv("GOBIN", b.tools),
		os.Setenv("PATH", b.scratch+":"+b.tools+":"+os.Getenv("PATH"))))
	output("go", "build", "-o", b.scratch, module+"/cmd/merkledex", module+"/examples/merkledex-server")
	for _, tool := range []string{"zoekt-index", "zoekt"} {
		if _, err := exec.LookPath(tool); err != nil {
			output("go", "install", fmt.Sprintf(zoekt, tool))
		}
	}
	if b.semble {
		b.installSemble()
	}
	output("cp", "-R", source+"/.", b.dir)
	output("chmod", "-R", "u+w", b.dir)
	check(os.RemoveAll(filepath.Join(b.dir, ".git")))
	// The repository lies outside, so that no peer indexes it.
	b.git("init", "--separate-git-dir", b.path("git"))
	b.git("add", "-A")
	b.git("commit", "-m", "all")
	output("sync")
	fmt.Printf("%s, %d cores\n\n| Measure | Merkledex | Peer | Ratio |\n|---|---|---|---|\n", source, runtime.NumCPU())
}

func (b *bench) path(name string) string { return filepath.Join(b.scratch, name) }

func (b *bench) git(args ...string) {
	output(append([]string{
		"git", "-C", b.dir, "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "core.compression=0", "-c", "gc.auto=0",
	}, args...)...)
}
