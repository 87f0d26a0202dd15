package main

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/merkledex/merkledex/sync"
)

// The metrics name no tenant, subject or namespace, since anybody may read them.
type metrics struct {
	registry                                               *prometheus.Registry
	requests, entries, bytes, storeOperations, collections *prometheus.CounterVec
	durations                                              *prometheus.HistogramVec
	freed                                                  prometheus.Counter
}

func newMetrics() *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(m.registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Namespace: "merkledex", Name: name, Help: help}, labels)
	}
	m.requests = counters("requests_total", "Requests, by method and Connect code.", "method", "code")
	m.entries = counters("entries_total", "Ids in requests, by what came of them.", "outcome")
	m.bytes = counters("entry_bytes_total", "Bytes of sealed entries returned or stored.", "method")
	m.storeOperations = counters("store_operations_total", "Calls to the store.", "operation", "result")
	m.collections = counters("collections_total", "Collections of garbage.", "result")
	m.freed = counters("collected_bytes_total", "Bytes that collections have freed.").WithLabelValues()
	m.durations = factory.NewHistogramVec(prometheus.HistogramOpts{
		Namespace: "merkledex", Name: "request_duration_seconds", Help: "Time to answer a request.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 4, 9),
	}, []string{"method"})
	// A series that starts above zero shows no increase, and would raise no alert.
	for _, count := range entryCounts(sync.Event{}) {
		m.entries.WithLabelValues(count.name)
	}
	m.collections.WithLabelValues("ok")
	m.collections.WithLabelValues("error")
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

func (m *metrics) observe(e sync.Event) {
	m.requests.WithLabelValues(e.Method, e.Code).Inc()
	m.durations.WithLabelValues(e.Method).Observe(e.Duration.Seconds())
	if e.Bytes > 0 {
		m.bytes.WithLabelValues(e.Method).Add(float64(e.Bytes))
	}
	for _, count := range entryCounts(e) {
		if count.n > 0 {
			m.entries.WithLabelValues(count.name).Add(float64(count.n))
		}
	}
}

func (m *metrics) collected(done sync.Collected, err error) {
	m.collections.WithLabelValues(result(err)).Inc()
	m.freed.Add(float64(max(done.FreedBytes, 0)))
}

func result(err error) string {
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, context.Canceled) {
		return "ok"
	}
	return "error"
}

// A meteredStore counts calls, which are most of what a bucket costs.
type meteredStore struct {
	store   sync.Store
	metrics *metrics
}

func (s meteredStore) count(operation string, err error) error {
	s.metrics.storeOperations.WithLabelValues(operation, result(err)).Inc()
	return err
}

func (s meteredStore) Put(ctx context.Context, name string, data []byte) error {
	return s.count("put", s.store.Put(ctx, name, data))
}

func (s meteredStore) Get(ctx context.Context, name string, offset, limit int64) ([]byte, error) {
	data, err := s.store.Get(ctx, name, offset, limit)
	return data, s.count("get", err)
}

func (s meteredStore) Delete(ctx context.Context, name string) error {
	return s.count("delete", s.store.Delete(ctx, name))
}

func (s meteredStore) List(ctx context.Context, folder string) iter.Seq2[sync.Object, error] {
	return func(yield func(sync.Object, error) bool) {
		var last error
		for o, err := range s.store.List(ctx, folder) {
			if last = err; !yield(o, err) {
				break
			}
		}
		_ = s.count("list", last)
	}
}
