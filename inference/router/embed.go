package router

import (
	"cmp"
	"context"
	"fmt"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/provider"
)

// commonSpec returns limits that all the routes' embedders can meet.
func commonSpec(routes []Route) (embed.Spec, error) {
	least := func(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) } // zero is no limit
	all := routes[0].Embedder.Spec()
	all.Concurrency = 0
	for _, r := range routes {
		s := r.Embedder.Spec()
		all.Dimensions = cmp.Or(all.Dimensions, s.Dimensions)
		if s.Name != all.Name || s.Prefixes != all.Prefixes || s.Dimensions != 0 && s.Dimensions != all.Dimensions {
			return embed.Spec{}, fmt.Errorf("route %s embeds with %s, which is not the model, length or prefixes of route %s (%s), and their vectors must not mix",
				r.Name, s.Name, routes[0].Name, all.Name)
		}
		all.InProcess = all.InProcess && s.InProcess
		all.MaxTexts, all.MaxTokens = least(all.MaxTexts, s.MaxTexts), least(all.MaxTokens, s.MaxTokens)
		all.MaxRequestTokens = least(all.MaxRequestTokens, s.MaxRequestTokens)
		all.Concurrency += cmp.Or(s.Concurrency, 4)
	}
	return all, nil
}

// Spec implements [embed.Backend]. It is zero if the routes do not embed.
func (r *Router) Spec() embed.Spec { return r.spec }

// Embed implements [embed.Backend]. Give the router to [embed.New] for an embedder.
func (r *Router) Embed(ctx context.Context, role embed.Role, texts []string) (vectors [][]float32, err error) {
	if r.routes[0].Embedder == nil {
		return nil, inference.Errorf(inference.ErrUnsupported, "it does not embed")
	}
	c := &call{Router: r, feature: inference.Index}
	if role == embed.Query {
		c.feature = inference.Chat
	}
	for _, text := range texts {
		c.input += inference.EstimateTokens(len(text))
	}
	end := &inference.End{Reason: inference.Finished, Usage: inference.Usage{Input: c.input}}
	c.work = func(ctx context.Context, route *Route, send func(item) bool) {
		got, err := route.Embedder.Embed(ctx, role, texts)
		send(item{Event: inference.Event{End: end}, vectors: got, err: provider.FromEmbed(err)})
	}
	err = c.run(ctx, func(it item) bool {
		vectors = it.vectors
		return true
	})
	return vectors, provider.ToEmbed(err)
}
