package idset

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/merkle"
)

func TestChangesLeadFromAnySetToAnyOther(t *testing.T) {
	id := rapid.Custom(func(t *rapid.T) crypto.ID {
		return crypto.ID{0: rapid.SampledFrom([]byte{0, 1, 128, 255}).Draw(t, "first"), 15: rapid.ByteRange(0, 5).Draw(t, "last")}
	})
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.SliceOf(id).Draw(t, "from")
		from, to := Of(list), Of(rapid.SliceOf(id).Draw(t, "to"))
		if slices.SortFunc(list, Compare); !slices.Equal(from, slices.Compact(list)) {
			t.Fatalf("sorted into %v", from)
		}
		if (from.Root() == to.Root()) != slices.Equal(from, to) {
			t.Fatal("roots disagree with sets")
		}
		for _, c := range []Change{to.Since(from, from.Root()), to.SinceBranches(from.Branches())} {
			start := from
			if c.Base == (merkle.Hash{}) {
				start = nil
			} else if c.Base != from.Root() {
				t.Fatal("wrong base")
			}
			if got := start.Apply(c); !slices.Equal(got, to) {
				t.Fatalf("got %v", got)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(Bytes(Set{{1}, {2}}))
	f.Add(Bytes(Set{{2}, {2}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := Parse(data); err == nil && !bytes.Equal(Bytes(Of(s)), data) {
			t.Error("accepted what is not a set")
		}
	})
}
