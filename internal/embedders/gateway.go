package embedders

import (
	"context"
	"fmt"
	"os"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/gateway"
)

// A Server is the user's sync server, which may also be a gateway to models.
type Server struct {
	URL string
	// Options is called only when a text needs the gateway.
	Options func() (gateway.Options, error)
}

func (s Server) open(ctx context.Context, model string) (embed.Backend, error) {
	if s.URL == "" {
		return nil, fmt.Errorf("gateway:%s needs a server: set MERKLEDEX_SERVER", model)
	}
	o, err := s.Options()
	if err != nil {
		return nil, err
	}
	if pin := os.Getenv("MERKLEDEX_GATEWAY_RECIPIENT"); pin != "" {
		if o.Recipient, err = crypto.ParseRecipient(pin); err != nil {
			return nil, fmt.Errorf("MERKLEDEX_GATEWAY_RECIPIENT: %w", err)
		}
	}
	return gateway.Open(ctx, s.URL, model, o)
}
