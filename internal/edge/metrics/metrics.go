// Package metrics tells Prometheus what this node has committed, and how the store stands.
package metrics

import (
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// node counts what this node commits.
type node struct {
	registry *prometheus.Registry
	labels   *labels
	byQueue  []*prometheus.MetricVec

	published, attempts, leaseExpiries, duplicates, unknown, deaths, finished, removed *prometheus.CounterVec
	firstAttempt, end, decision                                                        *prometheus.HistogramVec

	commits prometheus.Histogram
}

var (
	latencies = []float64{.01, .05, .25, 1, 5, 15, 60, 300, 900, 3600, 6 * 3600, 24 * 3600}
	decisions = []float64{60, 300, 900, 3600, 4 * 3600, 24 * 3600, 3 * 24 * 3600, 7 * 24 * 3600}
)

// Metrics is what Prometheus is given.
type Metrics struct {
	prometheus.Gatherer
	overloaded *prometheus.CounterVec
}

// Overloaded returns the count of the requests of one sort that were answered with 429.
func (m *Metrics) Overloaded(lane string) prometheus.Counter {
	return m.overloaded.WithLabelValues(lane)
}

// New returns the metrics of a server on s.
func New(s *store.Store, sources sources, connectors connectors, log *slog.Logger) *Metrics {
	n := &node{registry: prometheus.NewRegistry(), labels: newLabels()}
	n.published = n.counter("published_total", "Deliveries made by publishing.")
	n.attempts = n.counter("attempts_total", "Attempts that have ended. Those that failed have a kind and a class.", "outcome", "kind", "class")
	n.leaseExpiries = n.counter("lease_expiries_total", "Attempts whose lease ran out.")
	n.duplicates = n.counter("duplicates_total", "Deliveries acked as duplicates of an earlier attempt.")
	n.unknown = n.counter("unknown_outcomes_total", "Attempts that failed, and may have had their effect.")
	n.deaths = n.counter("dlq_entered_total", "Deliveries that have died.")
	n.finished = n.counter("finished_total", "Deliveries that have come to an end, or to the DLQ.", "state", "reason")
	n.removed = n.counter("removed_total", "Deliveries removed by retention.")
	n.firstAttempt = n.histogram("first_attempt_seconds", "From publishing to the first attempt, with any delay.", latencies)
	n.end = n.histogram("end_seconds", "From publishing to an end, or to the DLQ.", latencies, "state")
	n.decision = n.histogram("dlq_decision_seconds", "From a death to a person's decision, by the state that this led to.", decisions, "state")
	n.commits = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "reknock_commit_seconds", Help: "A writing transaction, from its start to the end of its flush.", Buckets: prometheus.ExponentialBuckets(.0005, 2, 14),
	})
	overloaded := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "reknock_overloaded_total", Help: "Requests that were answered with 429."}, []string{"lane"})
	n.registry.MustRegister(n.commits, overloaded, &gauges{node: n, store: s, log: log}, sources, connectors,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.Watch(n.hear)
	return &Metrics{n.registry, overloaded}
}

func (n *node) counter(name, help string, labels ...string) *prometheus.CounterVec {
	vec := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "reknock_" + name, Help: help}, append([]string{"queue"}, labels...))
	n.registry.MustRegister(vec)
	n.byQueue = append(n.byQueue, vec.MetricVec)
	return vec
}

func (n *node) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	vec := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "reknock_" + name, Help: help, Buckets: buckets}, append([]string{"queue"}, labels...))
	n.registry.MustRegister(vec)
	n.byQueue = append(n.byQueue, vec.MetricVec)
	return vec
}

// label returns that of a queue. The counters of rare trouble begin at zero, or increase() would miss its first case.
func (n *node) label(queue string, claim bool) string {
	label, fresh := n.labels.queue(queue, claim)
	if fresh {
		for _, vec := range []*prometheus.CounterVec{n.leaseExpiries, n.duplicates, n.unknown, n.deaths} {
			vec.WithLabelValues(label)
		}
		for _, state := range []delivery.State{delivery.Expired, delivery.Obsolete} {
			for _, reason := range delivery.Reasons[state] {
				n.finished.WithLabelValues(label, string(state), string(reason))
			}
		}
	}
	return label
}

// expectDecisions does the same for a queue that has dead deliveries.
func (n *node) expectDecisions(label string) {
	for _, state := range []delivery.State{delivery.Retrying, delivery.Delivered, delivery.Dismissed} {
		n.decision.WithLabelValues(label, string(state))
	}
}

// forgetAllBut drops the series of deleted queues.
func (n *node) forgetAllBut(queues map[string]string) {
	for _, queue := range n.labels.keep(queues) {
		for _, vec := range n.byQueue {
			vec.DeletePartialMatch(prometheus.Labels{"queue": queue})
		}
	}
}
