package gram

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMatrixKeepsItsFiltersAndMissesNoString(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b Builder
		texts, filters := map[int][][]byte{}, map[int][][]byte{}
		for _, text := range rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 300), 1, 60).Draw(t, "texts") {
			filter := b.Append(nil, text)
			class := Class(filter)
			texts[class], filters[class] = append(texts[class], text), append(filters[class], filter)
		}
		for class := range MaxClass {
			if filters[class] == nil {
				continue
			}
			data := AppendMatrix(nil, filters[class])
			m := Matrix{class, len(filters[class]), func(start, end int) []byte { return data[start:end] }}
			if !slices.EqualFunc(m.Filters(), filters[class], bytes.Equal) {
				t.Fatal("the filters changed")
			}
			for column, text := range texts[class] {
				q := Any(Has("absent from all"), All(Has(string(text[len(text)/2:])), Has(string(text))))
				if m.Match(q)[column/8]>>(column%8)&1 == 0 {
					t.Fatalf("%q is ruled out", text)
				}
			}
		}
	})
}
