package merkle

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
	"pgregory.net/rapid"
)

func TestTreeMatchesAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tree *Tree
		model := map[string]File{}
		for range 12 {
			next := maps.Clone(model)
			remove := rapid.SliceOfN(rapid.Custom(randomPath), 0, 8).Draw(t, "remove")
			for _, path := range remove {
				delete(next, path)
			}
			var put []File
			for _, path := range rapid.SliceOfN(rapid.Custom(randomPath), 0, 3).Draw(t, "put") {
				f := File{Path: path, Hash: Hash{rapid.ByteRange(0, 2).Draw(t, "hash")}}
				if f.Hash == (Hash{}) {
					f.Skip = Binary
				}
				put, next[path] = append(put, f), f
			}
			conflict := false
			for a := range next {
				for b := range next {
					conflict = conflict || strings.HasPrefix(a, b+"/")
				}
			}
			after, err := tree.With(put, remove)
			if conflict != (err != nil) {
				t.Fatalf("conflict = %v, but error = %v", conflict, err)
			} else if conflict {
				continue
			}
			after = must(Decode(must(after.AppendBinary(nil))))

			both := maps.Clone(model)
			maps.Copy(both, next)
			var files []File
			var changes []Change
			for _, path := range slices.Sorted(maps.Keys(both)) {
				f, ok := after.Lookup(path)
				if f != next[path] {
					t.Fatalf("Lookup(%q) = %v", path, f)
				}
				if ok && f.Skip == 0 {
					files = append(files, f)
				}
				if f.Hash != model[path].Hash {
					changes = append(changes, Change{path, model[path].Hash, f.Hash})
				}
			}
			equal(t, "Files", slices.Collect(after.Files()), files)
			equal(t, "Diff", slices.Collect(Diff(tree, after)), changes)
			if after.Len() != len(files) || after.Root() != must(new(Tree).With(files, nil)).Root() {
				t.Fatalf("Len or Root depends on more than the included files")
			}
			tree, model = after, next
		}
	})
}

func sampleTree() []byte {
	tree := must(new(Tree).With([]File{{Path: "a", Hash: Hash{1}}, {Path: "p/q/b", Skip: Binary}, {Path: "p/c", Hash: Hash{2}}}, nil))
	return must(tree.AppendBinary(nil))
}

func TestDecodeDetectsDamage(t *testing.T) {
	data := sampleTree()
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, data[:i]} {
			if _, err := Decode(damaged); !errors.Is(err, ErrFormat) {
				t.Fatalf("damage at byte %d: %v", i, err)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	data := sampleTree()
	f.Add(data[:len(data)-checksumLen])
	f.Fuzz(func(t *testing.T, body []byte) {
		data := binary.LittleEndian.AppendUint64(slices.Clone(body), xxh3.Hash(body))
		tree, err := Decode(data)
		if err != nil {
			return
		}
		equal(t, "encoded again", must(tree.AppendBinary(nil)), data)
		if edited, err := tree.With([]File{{Path: "p/new", Hash: Hash{3}}}, listed(tree)); err == nil {
			_ = slices.Collect(Diff(tree, edited))
		}
	})
}
