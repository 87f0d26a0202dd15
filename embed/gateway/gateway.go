// Package gateway embeds through a Merkledex gateway, so that one GPU host or one
// provider's key serves a team. Texts and vectors travel sealed.
//
// To spread a model over several backends with no gateway, give [embed.New] a router
// from package inference/router instead.
package gateway

import (
	"context"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/inference/gateway"
)

// Options configure the backend.
type Options = gateway.ClientOptions

// Open asks a server which model has a name, and returns the backend to give to
// [embed.New]. Its vectors can be mixed with those that the model gives directly.
func Open(ctx context.Context, server, model string, o Options) (embed.Backend, error) {
	client, err := gateway.NewClient(server, o)
	if err != nil {
		return nil, err
	}
	return client.Embedder(ctx, model)
}
