package merkledex_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/merkledex/merkledex"
)

func ExampleIndex_Definitions() {
	index, err := merkledex.OpenFS(project, merkledex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close()

	found, err := index.Definitions(context.Background(), "addRoute", merkledex.DefinitionOptions{})
	if err != nil {
		log.Print(err)
	}
	for _, symbol := range found.Symbols {
		fmt.Printf("%s:%d %s (fuzzy: %t)\n", symbol.Path, symbol.Line, symbol.Signature, found.Fuzzy)
	}
	// Output: server/routes.py:1 def add_route(path, handler) (fuzzy: true)
}

func ExampleIndex_References() {
	index, err := merkledex.OpenFS(project, merkledex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close()

	found, err := index.References(context.Background(), "routes", merkledex.ReferenceOptions{})
	if err != nil {
		log.Print(err)
	}
	for _, use := range found.Lines {
		fmt.Printf("%s:%d in %s: %s\n", use.Path, use.Line, use.Symbol, use.Text)
	}
	// Output: server/routes.py:2 in add_route: routes[path] = handler
}

func ExampleIndex_Context() {
	index, err := merkledex.OpenFS(project, merkledex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close()

	evidence, err := index.Context(context.Background(), "how is a route added?", merkledex.ContextOptions{Budget: 60})
	if err != nil {
		log.Print(err)
	}
	fmt.Print(evidence)
	// Output:
	// server/routes.py:1-2 add_route
	// ```python
	// def add_route(path, handler):
	//     routes[path] = handler
	// ```
}

func ExampleIndex_History() {
	index, err := merkledex.Open(".", merkledex.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close()

	found, err := index.History(context.Background(), "why was the timeout raised?", merkledex.HistoryOptions{})
	if err != nil {
		log.Print(err)
	}
	for _, commit := range found.Commits {
		fmt.Println(commit.ID[:12], commit.Subject)
	}
}

func ExampleGroup() {
	var members []merkledex.Member
	for label, files := range map[string]fstest.MapFS{"api": project, "web": {"app.js": {Data: []byte("Retry(request)\n")}}} {
		index, err := merkledex.OpenFS(files, merkledex.Options{})
		if err != nil {
			log.Fatal(err)
		}
		members = append(members, merkledex.Member{Label: label, Index: index})
	}
	group, err := merkledex.NewGroup(members...) // for folders, OpenGroup does all of this
	if err != nil {
		log.Fatal(err)
	}
	defer group.Close()

	results, err := group.Search(context.Background(), "Retry", merkledex.SearchOptions{Limit: 2})
	if err != nil {
		log.Print(err)
	}
	for _, hit := range results.Hits {
		fmt.Println(hit.Repo, hit.Path)
	}
	// Output:
	// api client/backoff.go
	// web app.js
}
