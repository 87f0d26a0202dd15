package indexer

import (
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/merkle"
)

const deadlyStatus = 42

// openDeadly opens a workspace whose Python files end the process that parses them.
func openDeadly(t *testing.T, base string) *Indexer {
	root := filepath.Join(base, "work")
	scanner, scanErr := merkle.NewScanner(root, merkle.Options{Workers: 1})
	state, storeErr := store.Open(filepath.Join(base, "home"), 0)
	ix, err := New(Config{
		Scanner: scanner, Store: state, Root: root, Workers: 1, Logger: slog.New(slog.DiscardHandler),
		Progress: func(Progress) {}, Changed: func([]string) {},
	})
	if err := errors.Join(scanErr, storeErr, err); err != nil {
		t.Fatal(err)
	}
	ix.guard.split = func(c *chunk.Chunker, language string, text []byte) *chunk.File {
		if language == "python" {
			os.Exit(deadlyStatus)
		}
		return c.Split(language, text)
	}
	t.Cleanup(func() { ix.Close() })
	return ix
}

func TestAFileThatKillsTheParserIsOutlined(t *testing.T) {
	if base := os.Getenv("DEADLY_WORKSPACE"); base != "" {
		if _, err := openDeadly(t, base).Update(t.Context()); err != nil {
			t.Fatal(err)
		}
		return
	}
	base := t.TempDir()
	if err := errors.Join(os.Mkdir(filepath.Join(base, "work"), 0o755),
		os.WriteFile(filepath.Join(base, "work", "a.py"), []byte("def a(): pass\n"), 0o644),
		os.WriteFile(filepath.Join(base, "work", "b.go"), []byte("package b\n"), 0o644)); err != nil {
		t.Fatal(err)
	}
	for run, want := range []struct{ status, files, drafted int }{{deadlyStatus, 0, 0}, {deadlyStatus, 2, 1}, {0, 2, 0}} {
		child := exec.Command(os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), "DEADLY_WORKSPACE="+base)
		out, _ := child.CombinedOutput()
		ix := openDeadly(t, base)
		v := ix.State().View
		if status := child.ProcessState.ExitCode(); status != want.status || v.Len() != want.files || ix.Drafted(v) != want.drafted {
			t.Fatalf("run %d: status %d, %d files, %d drafted; want %+v\n%s", run, status, v.Len(), ix.Drafted(v), want, out)
		}
	}
}
