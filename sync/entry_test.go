package sync

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func sameEntry(a, b *Entry) bool {
	return a.Dimensions == b.Dimensions && slices.Equal(a.Chunks, b.Chunks) && slices.Equal(a.Vectors, b.Vectors) && bytes.Equal(a.Structure, b.Structure)
}

func TestEntryBytes(t *testing.T) {
	e := Entry{Dimensions: 2, Chunks: []Range{{1, 3, 0, 10}, {3, 4, 9, 20}}, Vectors: []int8{1, -1, 2, -2}, Structure: []byte("abc")}
	want := []byte{1, 4, 4, 6, 2, 4, 0, 20, 0, 2, 1, 22, 'a', 'b', 'c', 1, 255, 2, 254}
	if got := must(e.AppendBinary(nil)); !bytes.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	for _, bad := range []Entry{{}, {Dimensions: 2, Vectors: []int8{1}}, {Dimensions: 1, Vectors: []int8{1}, Chunks: []Range{{Start: 1}}}} {
		_, err := bad.AppendBinary(nil)
		wantError(t, err, errEntry)
	}
}

func TestEntryRoundTrip(t *testing.T) {
	ranges := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Range {
		n := rapid.SliceOfN(rapid.IntRange(0, math.MaxInt32), 4, 4).Draw(t, "numbers")
		return Range{min(n[0], n[1]), max(n[0], n[1]), min(n[2], n[3]), max(n[2], n[3])}
	}))
	rapid.Check(t, func(t *rapid.T) {
		e := &Entry{Dimensions: rapid.IntRange(1, 9).Draw(t, "dimensions"), Chunks: ranges.Draw(t, "chunks"), Structure: rapid.SliceOf(rapid.Byte()).Draw(t, "structure")}
		e.Vectors = rapid.SliceOfN(rapid.Int8(), len(e.Chunks)*e.Dimensions, len(e.Chunks)*e.Dimensions).Draw(t, "vectors")
		data := must(e.AppendBinary(nil))
		if got, err := DecodeEntry(data); err != nil || !sameEntry(got, e) {
			t.Fatalf("got %+v, %v", got, err)
		}
		if _, err := DecodeEntry(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("decoded a part")
		}
	})
}
