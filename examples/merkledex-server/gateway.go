package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/admission"
	"github.com/merkledex/merkledex/inference/gateway"
	"github.com/merkledex/merkledex/inference/router"
	"github.com/merkledex/merkledex/sync"
)

// A gatewayFile is what --gateway names. Its policy is read again when it changes.
type gatewayFile struct {
	Version int      `json:"version"`
	Slots   int      `json:"slots"`
	Ramp    duration `json:"ramp"`
	Timeout duration `json:"timeout"`
	Pools   map[inference.Feature]struct {
		Reserved int      `json:"reserved"`
		Queue    int      `json:"queue"`
		MaxWait  duration `json:"max_wait"`
	} `json:"pools"`
	Models map[string][]route `json:"models"`
	Policy gateway.Policy     `json:"policy"`
}

type duration struct{ time.Duration }

func (d *duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(string(text))
	return err
}

func readGatewayFile(path string) (*gatewayFile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var f gatewayFile
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	switch err := d.Decode(&f); {
	case err != nil:
		return nil, err
	case d.More():
		return nil, errors.New("there is text after the closing brace")
	case f.Version != 1:
		return nil, errors.New(`it needs "version": 1`)
	case len(f.Models) == 0:
		return nil, errors.New("it has no models")
	}
	return &f, nil
}

// checkPolicy refuses a misspelt switch, which would otherwise do nothing, silently.
func checkPolicy(p *gateway.Policy, models map[string][]route) error {
	names := map[string]bool{}
	for _, routes := range models {
		for _, r := range routes {
			names[r.name()] = true
		}
	}
	for _, name := range p.OffBackends {
		if !names[name] {
			return fmt.Errorf("off_backends has %q, but no route has that name", name)
		}
	}
	features, all := slices.Clone(p.OffFeatures), []gateway.Terms{p.Default}
	for tenant, terms := range p.Tenants {
		if err := sync.CheckTenant(tenant); err != nil {
			return err
		}
		all = append(all, terms)
	}
	for _, t := range all {
		if t.Tier < 0 || t.Tier > 3 || min(int64(t.Weight), t.Tokens.PerMinute, t.Tokens.PerDay, t.UserTokens.PerMinute, t.UserTokens.PerDay) < 0 {
			return errors.New("a tier must be from 0 to 3, and weights and quotas cannot be negative")
		}
		features = append(features, t.OffFeatures...)
	}
	for _, f := range features {
		if f != inference.Tab && f != inference.Chat && f != inference.Index {
			return fmt.Errorf("off_features has %q, which is not tab, chat or index", f)
		}
	}
	return nil
}

func newGateway(ctx context.Context, c config, auth *authenticator, m *metrics, audit auditor, log *slog.Logger) (http.Handler, error) {
	identity, err := readIdentity(c.identity)
	if err != nil {
		return nil, err
	}
	f, err := readGatewayFile(c.gateway)
	if err == nil {
		err = checkPolicy(&f.Policy, f.Models)
	}
	if err != nil {
		return nil, err
	}
	models := map[string]*router.Router{}
	for name, routes := range f.Models {
		if models[name], err = newRouter(ctx, routes, router.Options{Timeout: f.Timeout.Duration}); err != nil {
			return nil, fmt.Errorf("model %s: %w", name, err)
		}
	}
	counts := newGatewayMetrics(m, c.metricsListen != "")

	// A slip in editing must neither lift every switch nor stop every call.
	good := &f.Policy
	policy := &reloader[*gateway.Policy]{paths: []string{c.gateway}, load: func() (*gateway.Policy, error) {
		next, err := readGatewayFile(c.gateway)
		if err == nil {
			err = checkPolicy(&next.Policy, f.Models)
		}
		if err != nil {
			log.Error("keeping the gateway's previous policy", "error", err)
			counts.stalePolicy.Set(1)
		} else {
			good = &next.Policy
			log.Info("read the gateway's policy")
			counts.stalePolicy.Set(0)
		}
		return good, nil
	}}
	o := gateway.HandlerOptions{
		Admission: admission.Options{Slots: f.Slots, Ramp: f.Ramp.Duration, Pools: map[inference.Feature]admission.Pool{}},
		Policy: func() *gateway.Policy {
			p, _ := policy.get() // its load never fails
			return p
		},
		Observe: func(e gateway.Event) {
			counts.observe(e)
			audit.recordCall(e)
		},
	}
	for feature, p := range f.Pools {
		o.Admission.Pools[feature] = admission.Pool{Reserved: p.Reserved, Queue: p.Queue, MaxWait: p.MaxWait.Duration}
	}
	log.Info("serving models", "recipient", identity.Recipient().String())
	return gateway.NewHandler(identity, auth.forGateway(c.rate), models, o)
}

// forGateway has limits of its own, so that an editor that floods it can still sync.
func (a *authenticator) forGateway(perSecond int) gateway.Authenticator {
	limits := newLimits(perSecond)
	return func(r *http.Request) (gateway.Caller, error) {
		who, err := a.identify(r)
		switch {
		case errors.Is(err, sync.ErrUnavailable):
			err = inference.ErrUnavailable
		case err != nil || who.ReadOnly: // calls cost money, and such tokens go to untrusted jobs
			err = cmp.Or(err, sync.ErrReadOnly)
		case limits != nil && !limits.allow(who):
			err = inference.ErrRateLimited
		}
		return gateway.Caller{Tenant: who.Tenant, User: who.Subject}, err
	}
}
