package chunk_test

import (
	"fmt"

	"github.com/merkledex/merkledex/chunk"
)

func Example() {
	text := chunk.Decode([]byte(`package retry

// Policy says how often to try.
type Policy struct {
	Limit int
}

// Allows reports whether to try again.
func (p Policy) Allows(attempt int) bool {
	return attempt < p.Limit
}
`))
	chunker := chunk.New(chunk.Options{MaxBytes: 120})
	defer chunker.Close()

	file := chunker.Split(chunk.Language("retry.go"), text)
	for _, c := range file.Chunks {
		s := file.Symbols[c.Symbol]
		fmt.Printf("lines %d-%d: %v %s\n", c.StartLine, c.EndLine, s.Kind, text[s.Name.Start:s.Name.End])
	}
	// Output:
	// lines 1-6: type Policy
	// lines 8-11: method Allows
}

func ExampleChunker_Outline() {
	text := []byte("class Cart:\n    def add(self, item):\n        self.items.append(item)\n")
	chunker := chunk.New(chunk.Options{})
	defer chunker.Close()

	for _, s := range chunker.Outline("python", text).Symbols {
		fmt.Printf("%v: %s\n", s.Kind, text[s.Signature.Start:s.Signature.End])
	}
	// Output:
	// type: class Cart
	// method: def add(self, item)
}
