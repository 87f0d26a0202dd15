package merkle

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

// BenchmarkScan measures the folder in MERKLEDEX_BENCH_DIR, or Go's own source.
func BenchmarkScan(b *testing.B) {
	dir := os.Getenv("MERKLEDEX_BENCH_DIR")
	if dir == "" {
		dir = filepath.Join(runtime.GOROOT(), "src") //nolint:staticcheck // tests run where they are built
	}
	scan := func(s *Scanner, r Request) *Tree { return must(s.Scan(b.Context(), r)) }
	s := must(NewScanner(dir, Options{}))
	tree := scan(s, Request{})
	data := must(tree.AppendBinary(nil))
	files := slices.Collect(tree.Files())
	one := files[len(files)/2].Path
	b.Logf("%d files, %d skipped, %d bytes stored, one file is %s", tree.Len(), len(slices.Collect(tree.Skipped())), len(data), one)

	watcher := must(s.Watch(b.Context(), WatchOptions{}))
	defer watcher.Close()

	for _, bench := range []struct {
		name string
		run  func()
	}{
		{"Cold", func() { scan(must(NewScanner(dir, Options{})), Request{}) }},
		{"Decode", func() { must(Decode(data)) }},
		{"DecodeAndUnchanged", func() { scan(must(NewScanner(dir, Options{})), Request{Previous: must(Decode(data))}) }},
		{"OnePath", func() { scan(s, Request{Previous: tree, Paths: []string{one}}) }},
		{"ReadFile", func() { must(s.ReadFile(one)) }},
		{"IdleTake", func() { watcher.Take() }},
		{"Encode", func() { must(tree.AppendBinary(data[:0:0])) }},
	} {
		b.Run(bench.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				bench.run()
			}
		})
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
