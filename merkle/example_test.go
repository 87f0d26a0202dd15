package merkle_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/merkledex/merkledex/merkle"
)

func Example() {
	files := fstest.MapFS{
		".gitignore": {Data: []byte("*.log\n")},
		"main.go":    {Data: []byte("package main\n")},
		"run.log":    {Data: []byte("started\n")},
	}
	scanner := merkle.NewFSScanner(files, merkle.Options{})
	before, err := scanner.Scan(context.Background(), merkle.Request{})
	if err != nil {
		log.Fatal(err)
	}

	files["util/retry.go"] = &fstest.MapFile{Data: []byte("package util\n")}
	after, err := scanner.Scan(context.Background(), merkle.Request{Previous: before})
	if err != nil {
		log.Fatal(err)
	}
	for change := range merkle.Diff(before, after) {
		fmt.Println("changed:", change.Path)
	}

	verdict, err := scanner.Why("run.log")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("run.log:", verdict.Reason)
	// Output:
	// changed: util/retry.go
	// run.log: ignored by .gitignore:1: *.log
}

func ExampleScanner_Watch() {
	ctx := context.Background()
	scanner, err := merkle.NewScanner(".", merkle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	watcher, err := scanner.Watch(ctx, merkle.WatchOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer watcher.Close()

	var tree *merkle.Tree
	for paths, all := []string(nil), true; ; paths, all = watcher.Take() {
		if all || len(paths) > 0 {
			if tree, err = scanner.Scan(ctx, merkle.Request{Previous: tree, Paths: paths}); err != nil {
				log.Print(err)
				return
			}
			fmt.Println(tree.Root())
		}
		<-watcher.Ready()
	}
}
