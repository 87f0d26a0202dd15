//go:build linux || darwin

package vec

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// atMappingEnd copies data to just before a page that faults when read.
func atMappingEnd[T int8 | byte](t *testing.T, data []T) []T {
	page := os.Getpagesize()
	size := (len(data)/page + 1) * page
	mapping, err := unix.Mmap(-1, 0, size+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(mapping) })
	if err := unix.Mprotect(mapping[size:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	moved := unsafe.Slice((*T)(unsafe.Pointer(&mapping[size-len(data)])), len(data))
	copy(moved, data)
	return moved
}

func TestKernelsStayWithinTheirSlices(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, dims := range []int{1, 31, 32, 33, 100, 256, 4095} {
		const rows = 70
		vectors := atMappingEnd(t, randomBytes(rng, rows*dims))
		last := vectors[(rows-1)*dims:]
		codes := atMappingEnd(t, AppendCodes(nil, vectors, dims))
		q := NewQuery(last)
		q.tables = atMappingEnd(t, q.tables)
		for _, k := range kernels() {
			if got, want := k.dot(last, last), dotPortable(last, last); got != want {
				t.Errorf("%v, %d dimensions: dot = %d, want %d", k, dims, got, want)
			}
			var s Shortlist
			s.Reset(1)
			s.scan(k, q, 0, codes, rows, nil, nil)
			if !slices.Contains(s.Candidates(), Candidate{0, rows - 1, referenceScore(q, last)}) {
				t.Errorf("%v, %d dimensions: the query's own row is not in %v", k, dims, s.Candidates())
			}
		}
	}
}
