package embed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/merkledex/merkledex/embed"
)

func Example() {
	ctx := context.Background()
	embedder := embed.Builtin()

	code := []string{
		"func parseFlags(args []string) (Options, error)",
		"func retryWithBackoff(attempts int, send func() error) error",
		"func drawCircle(canvas *Canvas, radius float64)",
	}
	documents, err := embedder.EmbedDocuments(ctx, code)
	if err != nil {
		log.Fatal(err)
	}
	queries, err := embedder.EmbedQueries(ctx, []string{"where do we retry failed requests?"})
	if err != nil {
		log.Fatal(err)
	}

	best := 0
	for i, document := range documents {
		if cosine(queries[0], document) > cosine(queries[0], documents[best]) {
			best = i
		}
	}
	fmt.Println(code[best])
	// Output: func retryWithBackoff(attempts int, send func() error) error
}

// cosine takes vectors of unit length.
func cosine(a, b []float32) float32 {
	var sum float32
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// An identifier means what its words mean, in any style.
func ExampleBuiltin() {
	vectors, err := embed.Builtin().EmbedDocuments(context.Background(), []string{"maxRetries", "MAX_RETRY"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d numbers, cosine %.2f\n", len(vectors[0]), cosine(vectors[0], vectors[1]))
	// Output: 256 numbers, cosine 1.00
}
