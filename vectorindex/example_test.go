package vectorindex_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/merkledex/merkledex/vectorindex"
)

func Example() {
	index, err := vectorindex.New(3, vectorindex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for id, vector := range [][]float32{{1, 0, 0}, {1, 1, 0}, {0, 0, 1}} {
		if err := index.Add(uint64(id), vector); err != nil {
			log.Fatal(err)
		}
	}

	results, err := index.Search([]float32{2, 0, 0}, 2, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range results {
		fmt.Printf("id %d at %.2f\n", r.ID, r.Distance)
	}
	// Output:
	// id 0 at 0.00
	// id 1 at 0.29
}

func ExampleFilter() {
	index, err := vectorindex.New(2, vectorindex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for id := range uint64(6) {
		if err := index.Add(id, []float32{1, float32(id)}); err != nil {
			log.Fatal(err)
		}
	}

	odd := func(id uint64) bool { return id%2 == 1 }
	results, err := index.Search([]float32{1, 0}, 2, odd)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[0].ID, results[1].ID)
	// Output: 1 3
}

func ExampleIndex_Add_wrongWidth() {
	index, err := vectorindex.New(256, vectorindex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	err = index.Add(7, make([]float32, 384))
	fmt.Println(err)
	fmt.Println(errors.Is(err, vectorindex.ErrDimensions))
	// Output:
	// vectorindex: add id 7: wrong number of dimensions: got 384, want 256
	// true
}

func ExampleOpen() {
	folder, err := os.MkdirTemp("", "vectors")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "places.index")

	built, err := vectorindex.New(2, vectorindex.Options{Metric: vectorindex.Euclidean})
	if err != nil {
		panic(err)
	}
	items := []vectorindex.Item{{ID: 1, Vector: []float32{3, 4}}, {ID: 2, Vector: []float32{9, 9}}}
	if err := errors.Join(built.AddAll(context.Background(), items), built.Save(path)); err != nil {
		panic(err)
	}

	index, err := vectorindex.Open(path, vectorindex.Options{})
	if err != nil {
		panic(err)
	}
	defer index.Close()
	results, err := index.Search([]float32{0, 0}, 1, nil)
	if err != nil {
		panic(err)
	}
	fmt.Printf("id %d at %.1f\n", results[0].ID, results[0].Distance)
	// Output: id 1 at 5.0
}
