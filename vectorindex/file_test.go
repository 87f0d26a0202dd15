package vectorindex_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/merkledex/merkledex/vectorindex"
)

// saved returns a small index that has seen copies and deletions, and its file.
func saved(t testing.TB, design design, metric vectorindex.Metric) (ix *vectorindex.Index, path string, draw func() []float32) {
	ix, draw = design(t, 40, metric), clustered(newRand(), 40, 10)
	items := drawItems(400, draw)
	for i := 0; i < len(items); i += 9 {
		items[i].Vector = items[i%2].Vector
	}
	must(t, ix.AddAll(t.Context(), items))
	for id := range uint64(20) {
		ix.Delete(7 * id)
	}
	path = filepath.Join(t.TempDir(), "index")
	must(t, ix.Save(path))
	return ix, path, draw
}

func mustOpen(t *testing.T, path string) *vectorindex.Index {
	ix, err := vectorindex.Open(path, vectorindex.Options{})
	must(t, err)
	t.Cleanup(func() { ix.Close() })
	return ix
}

func readFile(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func TestAnOpenedIndexActsAsTheSavedOne(t *testing.T) {
	forEachKind(t, func(t *testing.T, design design, metric vectorindex.Metric) {
		original, path, draw := saved(t, design, metric)
		opened, before := mustOpen(t, path), readFile(t, path)
		if opened.Clusters() > 0 {
			opened.ClusterEarly()
		}
		compare := func() {
			for range 10 {
				query := draw()
				got, want := mustSearch(t, opened, query, 60, nil), mustSearch(t, original, query, 60, nil)
				if !slices.Equal(got, want) || opened.Len() != original.Len() || opened.Dimensions() != 40 {
					t.Fatalf("got %v\nwant %v", got, want)
				}
			}
		}
		compare()
		must(t, opened.Save(path+"2"))
		if !bytes.Equal(readFile(t, path+"2"), before) {
			t.Error("saving again gave another file")
		}

		var wg sync.WaitGroup // the first write unmaps the file under these searches
		query := draw()
		wg.Go(func() {
			for range 50 {
				if _, err := opened.Search(query, 5, nil); err != nil {
					t.Error(err)
				}
			}
		})
		for id := range uint64(30) {
			vector := draw()
			if opened.Delete(9*id) != original.Delete(9*id) {
				t.Errorf("they differ on id %d", 9*id)
			}
			must(t, errors.Join(opened.Add(5*id, vector), original.Add(5*id, vector)))
		}
		wg.Wait()
		compare()
		if !bytes.Equal(readFile(t, path), before) {
			t.Error("writes changed the file")
		}
		must(t, opened.Save(path))
		opened = mustOpen(t, path)
		compare()
	})
}

func TestSavingAnEmptyIndex(t *testing.T) {
	forEachKind(t, func(t *testing.T, design design, metric vectorindex.Metric) {
		path := filepath.Join(t.TempDir(), "index")
		must(t, design(t, 2, metric).Save(path))
		ix := mustOpen(t, path)
		must(t, ix.Add(3, []float32{1, 2}))
		if got := mustSearch(t, ix, []float32{1, 0}, 5, nil); len(got) != 1 || got[0].ID != 3 {
			t.Errorf("got %v", got)
		}
	})
}

func TestDamageIsReported(t *testing.T) {
	_, path, _ := saved(t, designs["graph"], vectorindex.Dot)
	good := readFile(t, path)
	want := func(data []byte, want error) {
		t.Helper()
		must(t, os.WriteFile(path, data, 0o600))
		if _, err := vectorindex.Open(path, vectorindex.Options{}); !errors.Is(err, want) {
			t.Errorf("%d of %d bytes: got %v, want %v", len(data), len(good), err, want)
		}
	}
	for at := 0; at < len(good); at += 997 {
		flipped := slices.Clone(good)
		flipped[at] ^= 4
		want(flipped, vectorindex.ErrDamaged)
		want(good[:at], vectorindex.ErrDamaged)
	}
	want(patched(good, 8, []byte{9}), vectorindex.ErrVersion)

	must(t, os.WriteFile(path, good, 0o600))
	if _, err := vectorindex.Open(path, vectorindex.Options{Metric: vectorindex.Euclidean}); err == nil {
		t.Error("opened with the wrong metric")
	}
	if _, err := vectorindex.Open(path+"x", vectorindex.Options{}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
}

func TestAFileThatShrinksWhileOpen(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows forbids it")
	}
	for name, design := range designs {
		_, path, draw := saved(t, design, vectorindex.Cosine)
		ix := mustOpen(t, path)
		must(t, os.Truncate(path, 0))
		_, searchErr := ix.Search(draw(), 5, nil)
		for _, err := range []error{searchErr, ix.Add(1, draw()), ix.Save(path + "2")} {
			if !errors.Is(err, vectorindex.ErrDamaged) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestAClosedIndexSaysSo(t *testing.T) {
	_, path, draw := saved(t, designs["scan"], vectorindex.Cosine)
	ix := mustOpen(t, path)
	must(t, ix.Close())
	_, searchErr := ix.Search(draw(), 5, nil)
	for _, err := range []error{searchErr, ix.Add(1, draw()), ix.Save(path)} {
		if !errors.Is(err, vectorindex.ErrClosed) || ix.Delete(1) || ix.Len() != 0 {
			t.Errorf("got %v", err)
		}
	}
}

// patched returns a file with some bytes replaced, and checksums to match.
func patched(file []byte, at int, patch []byte) []byte {
	const block = 4096
	body := slices.Clone(file[:len(file)-(len(file)+block+3)/(block+4)*4])
	copy(body[at%len(body):], patch)
	for part := range slices.Chunk(body, block) {
		body = binary.NativeEndian.AppendUint32(body, crc32.Checksum(part, crc32.MakeTable(crc32.Castagnoli)))
	}
	return body
}

// A file with good checksums and any contents is refused, or else works.
func FuzzOpen(f *testing.F) {
	var files [][]byte
	var draw func() []float32
	for i, name := range []string{"scan", "clusters", "graph"} {
		var path string
		_, path, draw = saved(f, designs[name], vectorindex.Euclidean)
		files = append(files, readFile(f, path))
		for section := range 17 {
			start := binary.NativeEndian.Uint64(files[i][16+16*section:])
			f.Add(uint8(i), uint32(start), []byte{255, 255, 255, 255})
			f.Add(uint8(i), uint32(start), []byte{1, 0, 0, 0, 1, 0, 0, 0})
			f.Add(uint8(i), uint32(24+16*section), []byte{64})
		}
	}
	items, path := drawItems(60, draw), filepath.Join(f.TempDir(), "patched")
	f.Fuzz(func(t *testing.T, which uint8, at uint32, patch []byte) {
		must(t, os.WriteFile(path, patched(files[int(which)%len(files)], int(at&0xffffff), patch), 0o600))
		ix, err := vectorindex.Open(path, vectorindex.Options{})
		if err == nil {
			defer ix.Close()
			_, before := ix.Search(items[0].Vector, 10, nil)
			added := ix.AddAll(t.Context(), items)
			_, after := ix.Search(items[0].Vector, 10, nil)
			err = errors.Join(before, added, after)
		}
		if err != nil && !errors.Is(err, vectorindex.ErrDamaged) && !errors.Is(err, vectorindex.ErrVersion) && !errors.Is(err, vectorindex.ErrDimensions) {
			t.Error(err)
		}
	})
}
