// Package bedrock is the backend for Anthropic's models on Amazon Bedrock.
package bedrock

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	sdk "github.com/anthropics/anthropic-sdk-go/bedrock"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/messages"
)

// Options configure the backend.
type Options struct {
	// Region and Credentials come by default from the AWS SDK's usual places. The SDK
	// prefers AWS_BEARER_TOKEN_BEDROCK to any credentials.
	Region      string
	Credentials aws.CredentialsProvider
	// BaseURL replaces the region's address, as for a private endpoint.
	BaseURL string
	// HTTPClient is by default one that keeps many connections and follows no redirect.
	HTTPClient *http.Client
}

// New returns the backend for the ID of a model or an inference profile. It never retries.
func New(ctx context.Context, model string, o Options) (inference.Backend, error) {
	c := aws.Config{Region: o.Region, Credentials: o.Credentials}
	if o.Region == "" || o.Credentials == nil {
		var err error
		if c, err = config.LoadDefaultConfig(ctx, config.WithRegion(o.Region), config.WithCredentialsProvider(o.Credentials)); err != nil {
			return nil, fmt.Errorf("bedrock: %w", err)
		}
	}
	if c.Region == "" {
		return nil, errors.New("bedrock: no region is given, and AWS_REGION is not set")
	}
	return messages.New(model, o.BaseURL, o.HTTPClient, sdk.WithConfig(c))
}
