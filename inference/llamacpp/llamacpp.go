// Package llamacpp is the backend for llama.cpp's server, which has one model and
// knows that model's own format for fills.
package llamacpp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/provider"
	"github.com/merkledex/merkledex/inference/openai"
)

// Options configure the backend.
type Options struct {
	// BaseURL is http://127.0.0.1:8080 by default.
	BaseURL string
	// APIKey is sent if it is set.
	APIKey string
	// Fill, if set, replaces the server's /infill. A model with no tokens for fills
	// needs [openai.Continue].
	Fill openai.Format
	// HTTPClient is by default one that keeps many connections and follows no redirect.
	HTTPClient *http.Client
}

type backend struct {
	Options
	model      string
	compatible inference.Backend
}

// New returns the backend. The model's name matters only to a server that has several.
func New(model string, o Options) (inference.Backend, error) {
	var err error
	if o.BaseURL, err = provider.BaseURL(cmp.Or(o.BaseURL, "http://127.0.0.1:8080")); err != nil {
		return nil, fmt.Errorf("llama.cpp: %w", err)
	}
	o.HTTPClient = provider.Client(o.HTTPClient)
	compatible, err := openai.New(model, openai.Options{BaseURL: o.BaseURL + "v1", APIKey: o.APIKey, Fill: o.Fill, HTTPClient: o.HTTPClient})
	if err != nil {
		return nil, err
	}
	return &backend{o, model, compatible}, nil
}

func (b *backend) Generate(ctx context.Context, r *inference.Request) iter.Seq2[inference.Event, error] {
	if r.Fill == nil || b.Fill != "" {
		return b.compatible.Generate(ctx, r)
	}
	return provider.Stream(ctx, r, func(ctx context.Context, a *provider.Answer) error {
		extra := []map[string]string{}
		for _, f := range r.Fill.Files {
			extra = append(extra, map[string]string{"filename": f.Path, "text": f.Text})
		}
		body := map[string]any{
			"model": b.model, "input_prefix": r.Fill.Prefix, "input_suffix": r.Fill.Suffix, "input_extra": extra,
			"n_predict": r.Limit(), "stop": append([]string{}, r.Stop...), "stream": true,
		}
		if r.Temperature != nil {
			body["temperature"] = *r.Temperature
		}
		response, err := provider.Post(ctx, b.HTTPClient, b.BaseURL+"infill", b.APIKey, body)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return provider.Lines(response.Body, func(line []byte) error { return read(line, a) })
	})
}

func read(line []byte, a *provider.Answer) error {
	field, data, _ := bytes.Cut(line, []byte(":"))
	if string(field) == "error" { // as older servers send it
		return provider.Classify(0, data)
	} else if string(field) != "data" {
		return nil
	}
	var c struct {
		Content  string
		Stop     bool
		StopType string `json:"stop_type"`
		Input    int    `json:"tokens_evaluated"`
		Output   int    `json:"tokens_predicted"`
		Timings  struct {
			Cached int `json:"cache_n"`
		}
		Error any
	}
	if err := json.Unmarshal(data, &c); err != nil {
		return fmt.Errorf("a chunk of the answer is malformed: %w", err)
	}
	if c.Error != nil {
		return provider.Classify(0, data)
	}
	if a.Text(c.Content); c.Stop {
		a.End = inference.End{Reason: inference.Finished, Usage: inference.Usage{Input: c.Input, Cached: c.Timings.Cached, Output: c.Output}}
		if c.StopType == "limit" {
			a.End.Reason = inference.Length
		}
	}
	return nil
}
