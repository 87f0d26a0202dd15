package segment

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/words"
	"github.com/merkledex/merkledex/internal/wordvec"
)

var (
	testRecipe = Recipe{Dimensions: wordvec.Dimensions}
	testTexts  = []string{
		"// Send sends a request.\nfunc Send(r Request) { retry(); retry() }\n",
		"var walrus = 1\n",
		"func retry() {}\n",
	}
)

func outline(text string) *chunk.File { return chunk.New(chunk.Options{}).Outline("go", []byte(text)) }

func build(entries ...int) []byte {
	b := NewBuilder(testRecipe)
	for _, i := range entries {
		b.Add(Source{Key: Key{byte(9 - i)}, Text: []byte(testTexts[i]), File: outline(testTexts[i])})
	}
	return b.Finish(nil)
}

func TestSegmentHoldsWhatWasAdded(t *testing.T) {
	s, err := Parse("", build(0, 1, 2))
	if err != nil {
		t.Fatal(err)
	}
	if entry, ok := s.Find(Key{7}); !ok || entry != 2 {
		t.Errorf("Find gives %d, %v", entry, ok)
	}
	if got, want := s.Structure(0), outline(testTexts[0]); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	rows, marks := s.Postings(words.Hash(words.Split("retry")[0]))
	if !slices.Equal(rows, []uint16{0, 2}) || marks[0].Count() != 2 || marks[0]&InName != 0 || marks[1]&InName == 0 {
		t.Errorf("retry is in rows %v with marks %08b", rows, marks)
	}
	if rows, _ := s.Postings(DefinitionTerm([]byte("retry"))); !slices.Equal(rows, []uint16{2}) {
		t.Errorf("retry is declared in rows %v", rows)
	}
}

func TestCopyEqualsBuildingAnew(t *testing.T) {
	s, err := Parse("", build(0, 1, 2))
	if err != nil {
		t.Fatal(err)
	}
	b := NewBuilder(testRecipe)
	if b.Copy(s, func(entry int) bool { return entry != 1 }); !bytes.Equal(b.Finish(nil), build(0, 2)) {
		t.Error("the files differ")
	}
}

// FuzzSegment replaces one section and keeps the checksums right, so that the
// reader meets the damage itself.
func FuzzSegment(f *testing.F) {
	file, err := format.Parse(build(0, 1, 2))
	if err != nil {
		f.Fatal(err)
	}
	var sections [][]byte
	for i := range sectionCount {
		sections = append(sections, blockfile.Section[byte](file, i).All())
		f.Add(uint8(i), sections[i])
		f.Add(uint8(i), bytes.Repeat([]byte{0xFF}, len(sections[i])))
	}
	f.Fuzz(func(t *testing.T, section uint8, data []byte) {
		changed := slices.Clone(sections)
		changed[int(section)%sectionCount] = data
		s, err := Parse("", format.Encode(nil, changed...))
		if err == nil {
			err = blockfile.Guard(func() error {
				for i, e := range s.Entries() {
					s.Find(e.Key)
					s.Structure(i)
					s.Vectors(int(e.FirstRow), int(e.Rows))
				}
				s.Postings(DefinitionTerm([]byte("retry")))
				return nil
			})
		}
		if err != nil && !errors.Is(err, blockfile.ErrDamaged) {
			t.Errorf("got %v", err)
		}
	})
}

func FuzzStructure(f *testing.F) {
	f.Add(AppendStructure(nil, outline(testTexts[0])))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := DecodeStructure(data)
		if err != nil {
			return
		}
		if again, err := DecodeStructure(AppendStructure(nil, file)); err != nil || !reflect.DeepEqual(again, file) {
			t.Errorf("%+v comes back as %+v, %v", file, again, err)
		}
	})
}
