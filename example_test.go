package merkledex_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/merkledex/merkledex"
)

func Example() {
	ctx := context.Background()
	index, err := merkledex.Open(".", merkledex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close()
	if _, err := index.Update(ctx); err != nil {
		log.Print(err) // the last index still answers
	}
	results, err := index.Search(ctx, "where do we retry failed requests?", merkledex.SearchOptions{})
	if err != nil {
		log.Print(err)
	}
	for _, hit := range results.Hits {
		fmt.Printf("%s:%d %s\n", hit.Path, hit.StartLine, hit.Symbol)
	}
}

var project = fstest.MapFS{
	"client/backoff.go": {Data: []byte("package client\n\n// Retry sends a failed request again.\nfunc Retry(r *Request) {}\n")},
	"server/routes.py":  {Data: []byte("def add_route(path, handler):\n    routes[path] = handler\n")},
}

func ExampleOpenFS() {
	index, err := merkledex.OpenFS(project, merkledex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close()

	results, err := index.Search(context.Background(), "where do we retry failed requests?", merkledex.SearchOptions{Limit: 1})
	if err != nil {
		log.Print(err)
	}
	for _, hit := range results.Hits {
		fmt.Println(hit.Path, hit.Symbol)
	}
	// Output: client/backoff.go Retry
}

func ExampleIndex_Grep() {
	index, err := merkledex.OpenFS(project, merkledex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close()

	_, err = index.Grep(context.Background(), `^def \w+`, merkledex.GrepOptions{}, func(file merkledex.GrepFile) error {
		for _, line := range file.Lines {
			fmt.Printf("%s:%d:%s", file.Path, line.Number, line.Text)
		}
		return nil
	})
	if err != nil {
		log.Print(err)
	}
	// Output: server/routes.py:1:def add_route(path, handler):
}

func ExampleIndex_SetBuffer() {
	index, err := merkledex.OpenFS(project, merkledex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close()

	if err := index.SetBuffer("server/routes.py", []byte("def remove_route(path):\n    del routes[path]\n")); err != nil {
		log.Print(err)
	}
	python := merkledex.Filter{Languages: []string{"python"}}
	results, err := index.Search(context.Background(), "remove_route", merkledex.SearchOptions{Filter: python})
	if err != nil {
		log.Print(err)
	}
	for _, hit := range results.Hits {
		fmt.Println(hit.Path, hit.Symbol)
	}
	// Output: server/routes.py remove_route
}

func ExampleIndex_Watch() {
	index, err := merkledex.OpenFS(project, merkledex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close() // this ends Watch

	ctx := context.Background()
	events := index.Subscribe(ctx)
	go func() {
		if err := index.Watch(ctx, merkledex.WatchOptions{}); err != nil {
			log.Print(err)
		}
	}()
	for event := range events {
		if len(event.Changed) > 0 {
			fmt.Println(event.Changed)
			break
		}
	}
	// Output: [client/backoff.go server/routes.py]
}
