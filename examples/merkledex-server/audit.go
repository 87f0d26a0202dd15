package main

import (
	"context"
	"log/slog"

	"golang.org/x/time/rate"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/inference/gateway"
	"github.com/merkledex/merkledex/sync"
)

// An auditor logs who did what, and never to which entry.
type auditor struct {
	log *slog.Logger
	// refusals keeps strangers from filling the disk. The metrics count them all.
	refusals, gatewayRefusals *rate.Limiter
}

func newAuditor(log *slog.Logger) auditor {
	return auditor{log, rate.NewLimiter(10, 100), rate.NewLimiter(10, 100)}
}

func (a auditor) record(e sync.Event) {
	if idle := e.Method == "Sync" && e.Err == nil && !e.Changed && e.Stored+e.Refused+e.Missing == 0; idle {
		return
	}
	if (e.Tenant == "" || e.Code == "resource_exhausted") && !a.refusals.Allow() {
		return
	}
	attrs := []slog.Attr{
		slog.String("method", e.Method), slog.String("code", e.Code), slog.String("tenant", e.Tenant), slog.String("subject", e.Subject),
		slog.String("remote", e.Remote), slog.Float64("ms", float64(e.Duration.Microseconds())/1000),
	}
	if e.Namespace != (crypto.Namespace{}) {
		attrs = append(attrs, slog.String("namespace", e.Namespace.String()))
	}
	for _, count := range append(entryCounts(e), count{"bytes", e.Bytes}) {
		if count.n > 0 {
			attrs = append(attrs, slog.Int(count.name, count.n))
		}
	}
	if e.Err != nil {
		attrs = append(attrs, slog.String("error", e.Err.Error()))
	}
	a.log.LogAttrs(context.Background(), slog.LevelInfo, "audit", attrs...)
}

// recordCall logs who sent text to which backend, and never the text.
func (a auditor) recordCall(e gateway.Event) {
	if len(e.Attempts) == 0 && !a.gatewayRefusals.Allow() {
		return
	}
	a.log.LogAttrs(context.Background(), slog.LevelInfo, "audit",
		slog.String("method", "gateway/"+string(e.Feature)), slog.String("code", e.Code), slog.String("tenant", e.Tenant),
		slog.String("subject", e.User), slog.String("model", e.Model), slog.Float64("ms", float64(e.Duration.Microseconds())/1000),
		slog.Any("attempts", e.Attempts))
}

type count struct {
	name string
	n    int
}

func entryCounts(e sync.Event) []count {
	return []count{
		{"found", e.Found}, {"absent", e.Absent}, {"retried", e.Retried}, {"stored", e.Stored}, {"refused", e.Refused},
		{"missing", e.Missing}, {"uncommitted", e.Uncommitted}, {"lent", e.Lent},
	}
}
