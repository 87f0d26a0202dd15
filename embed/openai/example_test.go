package openai_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/openai"
	"github.com/merkledex/merkledex/internal/fakeprovider"
)

func Example() {
	server := httptest.NewServer(&fakeprovider.Provider{}) // stands in for yours
	defer server.Close()

	backend, err := openai.New("my-model", openai.Options{BaseURL: server.URL + "/v1"})
	if err != nil {
		panic(err)
	}
	embedder, err := embed.New(context.Background(), backend, embed.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(embedder.Model().ID) // give it to merkledex.Open, in Options.Embedder
	// Output: openai:my-model/256
}
