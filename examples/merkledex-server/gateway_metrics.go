package main

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/merkledex/merkledex/inference/gateway"
)

type gatewayMetrics struct {
	// private says that the metrics have an address of their own, and so may name tenants.
	private                              bool
	calls, shed, attempts, tokens, spend *prometheus.CounterVec
	firstToken                           *prometheus.HistogramVec
	stalePolicy                          prometheus.Gauge
}

func newGatewayMetrics(m *metrics, private bool) *gatewayMetrics {
	factory := promauto.With(m.registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: "merkledex_gateway_" + name, Help: help}, labels)
	}
	return &gatewayMetrics{
		private:  private,
		calls:    counters("calls_total", "Calls, by how they ended.", "tenant", "feature", "code"),
		shed:     counters("shed_total", "Calls that admission control refused.", "tenant", "feature", "code"),
		attempts: counters("attempts_total", "Calls to backends, with retries and hedges.", "model", "route", "code"),
		tokens:   counters("tokens_total", "Tokens. Cached ones count as input too.", "tenant", "model", "kind"),
		spend:    counters("spend_total", "What the tokens cost, in the currency of the prices.", "tenant", "model"),
		firstToken: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "merkledex_gateway_first_token_seconds", Help: "Time from a call's arrival to its first token.",
			Buckets: prometheus.ExponentialBuckets(0.0125, 2, 12),
		}, []string{"tenant", "feature"}),
		stalePolicy: factory.NewGauge(prometheus.GaugeOpts{
			Name: "merkledex_gateway_stale_policy", Help: "1 while the gateway's file is bad, and an older policy applies.",
		}),
	}
}

func (m *gatewayMetrics) observe(e gateway.Event) {
	tenant, feature := "", string(e.Feature)
	if m.private {
		tenant = e.Tenant
	}
	m.calls.WithLabelValues(tenant, feature, e.Code).Inc()
	if e.Shed {
		m.shed.WithLabelValues(tenant, feature, e.Code).Inc()
	}
	if e.FirstToken > 0 {
		m.firstToken.WithLabelValues(tenant, feature).Observe(e.FirstToken.Seconds())
	}
	for _, a := range e.Attempts {
		m.attempts.WithLabelValues(e.Model, a.Route, a.Code).Inc()
		for _, c := range [...]count{{"input", a.Usage.Input}, {"cached", a.Usage.Cached}, {"output", a.Usage.Output}} {
			m.tokens.WithLabelValues(tenant, e.Model, c.name).Add(float64(c.n))
		}
		m.spend.WithLabelValues(tenant, e.Model).Add(a.Cost)
	}
}
