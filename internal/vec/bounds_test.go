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
			s.scan(k, q, 0, codes, rows, nil)
			if !slices.Contains(s.Candidates(), Candidate{0, rows - 1, referenceScore(q, last)}) {
				t.Errorf("%v, %d dimensions: the query's own row is not in %v", k, dims, s.Candidates())
			}
		}
	}
}

func TestMatrixAndPlaneKernelsStayWithinTheirSlices(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, width := range []int{64, 192, 4096} {
		const rows = 5
		m := Matrix{atMappingEnd(t, randomQuantized(rng, rows*width)), width}
		last, planes := m.Row(rows-1), make([]byte, PlanesSize(rows, width))
		SetSigns(planes, rows-1, last)
		planes = atMappingEnd(t, planes)
		w, e := Weights{Gains: make([]float32, PlaneRows), Ranges: make([]Range, 1)}, Estimator{Sketch: new(Sketch)}
		for row := range rows {
			w.Set(row, 1, 0, 0)
		}
		e.Sketch.Set(last, 1)
		for _, k := range kernels() {
			got := make([]int32, rows)
			if dots(k, m, got, last, []uint32{4, 4, 4, 4, 4}); got[rows-1] != dotPortable(last, last) {
				t.Errorf("%v, width %d: dots = %v", k, width, got)
			}
			if found := e.scan(k, planes, nil, &w, 0, rows, 1); len(found) != 1 || found[0].Row != rows-1 {
				t.Errorf("%v, width %d: the query's own row is not alone in %v", k, width, found)
			}
		}
	}
}
