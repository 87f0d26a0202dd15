package main

import (
	"context"
	"log"
)

func Example() {
	if err := run(context.Background(), "testdata"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// first: 1 chunks embedded, 0 files downloaded, 1 uploaded
	// second: 0 chunks embedded, 1 files downloaded, 0 uploaded
}
