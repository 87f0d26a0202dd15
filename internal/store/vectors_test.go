package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func vectorsFor(first, n int) (keys []TextKey, vectors [][]int8) {
	for i := first; i < first+n; i++ {
		keys, vectors = append(keys, KeyOfText(fmt.Sprint(i))), append(vectors, []int8{int8(i), int8(i >> 8), -1})
	}
	return keys, vectors
}

// Whatever happens to its files, the cache gives a right vector or none, and takes more.
func TestVectorCacheSurvivesDamage(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		home, _ := os.MkdirTemp(base, "")
		s, _ := Open(home, 0)
		reader := s.Vectors("m", 3)
		for round := range 4 {
			keys, vectors := vectorsFor(10*round, 10)
			if err := s.Vectors("m", 3).Put(keys, vectors); err != nil {
				t.Fatal(err)
			}
			if got := s.Vectors("m", 3).Get(keys); !slices.EqualFunc(got, vectors, slices.Equal) || s.Vectors("other", 3).Get(keys)[0] != nil {
				t.Fatalf("got %v", got)
			}
			files, _ := filepath.Glob(s.path(vectorFolder, "*"))
			file := files[rapid.IntRange(0, len(files)-1).Draw(t, "file")]
			data, _ := os.ReadFile(file)
			if at := rapid.IntRange(0, len(data)).Draw(t, "at"); at == len(data) || rapid.Bool().Draw(t, "cut") {
				data = data[:at]
			} else {
				data[at]++
			}
			if err := os.WriteFile(file, data, 0o600); err != nil {
				t.Fatal(err)
			}
			keys, vectors = vectorsFor(0, 40)
			for i, got := range reader.Get(keys) {
				if got != nil && !slices.Equal(got, vectors[i]) {
					t.Fatalf("vector %d is %v", i, got)
				}
			}
		}
	})
}

func TestVectorCacheIsBounded(t *testing.T) {
	const limit = 100_000
	s, _ := Open(t.TempDir(), limit)
	cache := s.Vectors("m", 3)
	for i := range 500 {
		keys, vectors := vectorsFor(10*i, 10)
		if err := cache.Put(keys, vectors); err != nil || cache.Get(keys)[9] == nil || s.Size() > limit/vectorShare+1000 {
			t.Fatalf("%d bytes, %v", s.Size(), err)
		}
	}
	if err := s.Collect(true); err != nil || s.Size() < limit/vectorShare/2 {
		t.Errorf("%d bytes are kept, %v", s.Size(), err)
	}
	if err := s.Collect(false); err != nil || s.Size() > 0 {
		t.Errorf("%d bytes are left, %v", s.Size(), err)
	}
}
