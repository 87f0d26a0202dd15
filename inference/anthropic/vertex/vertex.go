// Package vertex is the backend for Anthropic's models on Google Vertex AI.
package vertex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	sdk "github.com/anthropics/anthropic-sdk-go/vertex"
	"golang.org/x/oauth2/google"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/messages"
)

// Options configure the backend.
type Options struct {
	// Region is required, so that nobody's code goes to one by default. It may be "global".
	Region string
	// Project is by default that of the credentials.
	Project string
	// Credentials are by default Google's application default credentials.
	Credentials *google.Credentials
	// BaseURL replaces the region's address, as for a private endpoint.
	BaseURL string
	// HTTPClient is by default one that keeps many connections and follows no redirect.
	HTTPClient *http.Client
}

// New returns the backend for a model. It never retries.
func New(ctx context.Context, model string, o Options) (_ inference.Backend, err error) {
	if o.Region == "" {
		return nil, errors.New("vertex: a region is required")
	}
	ctx = context.WithoutCancel(ctx) // it is kept, to refresh tokens
	if o.Credentials == nil {
		if o.Credentials, err = google.FindDefaultCredentials(ctx, "https://www.googleapis.com/auth/cloud-platform"); err != nil {
			return nil, fmt.Errorf("vertex: %w", err)
		}
	}
	if o.Project = cmp.Or(o.Project, o.Credentials.ProjectID); o.Project == "" {
		return nil, errors.New("vertex: no project is given, and the credentials name none")
	}
	defer func() {
		if p := recover(); p != nil { // which is how the SDK reports bad credentials
			err = fmt.Errorf("vertex: %v", p)
		}
	}()
	return messages.New(model, o.BaseURL, o.HTTPClient, sdk.WithCredentials(ctx, o.Region, o.Project, o.Credentials))
}
