package gateway

import (
	"context"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/provider"
)

// Embedder asks the gateway which embedding model has a name, and returns a backend for
// [embed.New]. If the name later comes to mean another model, its calls fail.
func (c *Client) Embedder(ctx context.Context, model string) (embed.Backend, error) {
	data, err := c.get(ctx, "embedder", model)
	if err != nil {
		return nil, provider.Failure(ctx, err, false)
	}
	var s spec
	if provider.Unmarshal(data, &s) != nil || s.Name == "" || min(s.Dimensions, s.MaxTexts, s.MaxTokens, s.MaxRequestTokens) < 0 || s.Dimensions > 1<<16 {
		return nil, inference.Errorf(inference.ErrUnavailable, "the gateway's description of %s is malformed", model)
	}
	return &embedder{c, model, s}, nil
}

type embedder struct {
	client *Client
	model  string
	spec   spec
}

// Spec has the name of the model behind the gateway, so that entries are shared with
// those who reach it directly.
func (e *embedder) Spec() embed.Spec {
	s := e.spec
	return embed.Spec{
		Name: s.Name, Dimensions: s.Dimensions, Prefixes: embed.Prefixes{Query: s.QueryPrefix, Document: s.DocumentPrefix},
		MaxTexts: s.MaxTexts, MaxTokens: s.MaxTokens, MaxRequestTokens: s.MaxRequestTokens,
	}
}

func (e *embedder) Embed(ctx context.Context, role embed.Role, texts []string) (vectors [][]float32, err error) {
	feature := inference.Index
	if role == embed.Query { // somebody is waiting
		feature = inference.Chat
	}
	request := &envelope{Model: e.model, Texts: texts, Query: role == embed.Query, Embedder: e.spec.Name}
	err = e.client.call(ctx, feature, request, func(kind byte, contents []byte) (_ step, err error) {
		if kind != vectorsFrame {
			return leave, errBadFrame
		}
		vectors, err = decodeVectors(contents)
		return finish, err
	})
	return vectors, provider.ToEmbed(err)
}
