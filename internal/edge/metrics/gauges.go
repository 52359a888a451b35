package metrics

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store"
)

// scrapeTime is under Prometheus's default timeout, so that a slow store does not cost the node's own counters too.
const scrapeTime = 8 * time.Second

type gauge struct {
	desc   *prometheus.Desc
	labels int
}

func newGauge(name, help string, labels ...string) gauge {
	return gauge{prometheus.NewDesc("reknock_"+name, help, labels, nil), len(labels)}
}

var (
	deliveries    = newGauge("deliveries", "Deliveries that the store holds.", "queue", "state")
	oldestDue     = newGauge("oldest_due_age_seconds", "How long the oldest due delivery has been due, or 0.", "queue")
	dlqDepth      = newGauge("dlq_depth", "Dead deliveries.", "queue")
	dlqAge        = newGauge("dlq_oldest_age_seconds", "How long the oldest dead delivery has been dead, or 0.", "queue")
	queuePaused   = newGauge("queue_paused", "1 while the queue is paused.", "queue")
	alertFiring   = newGauge("alert_firing", "1 for each alert that is firing. One about a schedule or a source has schedule:NAME or source:NAME for its queue.", "queue", "rule")
	providerState = newGauge("provider_state", "1 for the state that the provider is in.", "provider", "state")
	learnedRate   = newGauge("provider_learned_rate", "Attempts a second that the provider is given, or 0 while nothing is learned.", "provider")
	tenants       = newGauge("tenants", "Tenants that are paused, throttled or down. No series names a tenant.", "provider", "state")
	storeUp       = newGauge("store_up", "1 if the store answered for this scrape. If not, the other gauges are missing.")
	storeBytes    = newGauge("store_bytes", "The size of the tables and indexes, with the space in them that is free for reuse.")
	vacuumHeld    = newGauge("vacuum_held_back_seconds", "On PostgreSQL, the age of the transaction that keeps vacuum from removing dead rows.")
)

// gauges are read from the store at each scrape, and so are the same on every node.
type gauges struct {
	node  *node
	store *store.Store
	log   *slog.Logger
}

// Describe implements prometheus.Collector. To describe nothing lets it collect anything.
func (*gauges) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (g *gauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTime)
	defer cancel()
	values, err := store.Read(ctx, g.store, g.read)
	condition, conditionErr := g.store.Condition(ctx)
	if err := cmp.Or(err, conditionErr); err != nil {
		g.log.Warn("metrics lack the store's gauges", "error", err)
		values = reading{{gauge: storeUp}: 0}
	} else {
		values.add(storeUp, 1)
		values.add(storeBytes, float64(condition.Bytes))
		values.add(vacuumHeld, condition.VacuumHeld.Seconds())
	}
	values.send(out)
}

// reading is one scrape's values. Queues that share a label share their series.
type reading map[series]float64

type series struct {
	gauge
	values [2]string
}

func (r reading) add(g gauge, value float64, labels ...string) {
	s := series{gauge: g}
	copy(s.values[:], labels)
	r[s] += value
}

func (r reading) send(out chan<- prometheus.Metric) {
	for s, value := range r {
		out <- prometheus.MustNewConstMetric(s.desc, prometheus.GaugeValue, value, s.values[:s.labels]...)
	}
}

// age keeps the longest time since any of the moments that it is given.
func (r reading) age(g gauge, queue string, since, now time.Time) {
	s := series{g, [2]string{queue}}
	r[s] = max(r[s], now.Sub(cmp.Or(since, now)).Seconds())
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (g *gauges) read(v *store.View) (reading, error) {
	queues, err := v.AllQueues()
	if err != nil {
		return nil, err
	}
	busy, err := v.Busy()
	if err != nil {
		return nil, err
	}
	r, labelOf := reading{}, g.label(queues, busy)
	err = cmp.Or(r.addQueues(v, queues, labelOf), r.addAges(v, busy, labelOf), r.addAlerts(v, busy), r.addProviders(v, queues))
	for s, value := range r {
		if s.gauge == dlqDepth && value > 0 {
			g.node.expectDecisions(s.values[0])
		}
	}
	return r, err
}

// label returns the label of each queue. If there are more than can have one, an idle queue does not use one up.
func (g *gauges) label(queues []store.Queue, busy []string) map[string]string {
	labelOf := make(map[string]string, len(queues))
	for _, q := range queues {
		labelOf[q.Name] = other
	}
	g.node.forgetAllBut(labelOf)
	for _, name := range busy {
		g.node.label(name, labelOf[name] != "")
	}
	for _, q := range queues {
		labelOf[q.Name] = g.node.label(q.Name, len(queues) <= limit.QueueLabels)
	}
	return labelOf
}

func (r reading) addQueues(v *store.View, queues []store.Queue, labelOf map[string]string) error {
	names := make([]string, len(queues))
	for i, q := range queues {
		names[i] = q.Name
	}
	counts, err := v.Counts(names...)
	for _, q := range queues {
		label := labelOf[q.Name]
		for _, state := range delivery.States {
			r.add(deliveries, float64(counts[q.Name][state]), label, string(state))
		}
		r.add(dlqDepth, float64(counts[q.Name][delivery.Dead]), label)
		r.add(queuePaused, oneIf(q.Paused), label)
		r.add(oldestDue, 0, label)
		r.add(dlqAge, 0, label)
	}
	return err
}

func (r reading) addAges(v *store.View, busy []string, labelOf map[string]string) error {
	vitals, err := v.Vitals(busy)
	for name, found := range vitals {
		if label := labelOf[name]; label != "" {
			r.age(oldestDue, label, found.FirstDue, v.Now)
			r.age(dlqAge, label, found.FirstDeath, v.Now)
		}
	}
	return err
}

// addAlerts has a cap of its own, so that it names a queue which has no label elsewhere.
func (r reading) addAlerts(v *store.View, busy []string) error {
	others, othersErr := v.OtherSubjects()
	alerts, err := v.Alerts(append(others, busy...))
	alerts = slices.DeleteFunc(alerts, func(a store.Alert) bool { return !a.Fired || !a.CalmSince.IsZero() })
	slices.SortFunc(alerts, func(a, b store.Alert) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Subject, b.Subject)) })
	named := map[string]int{}
	for _, a := range alerts {
		if named[a.Rule]++; named[a.Rule] > limit.QueueLabels {
			a.Subject = other
		}
		r.add(alertFiring, 1, a.Subject, a.Rule)
	}
	return cmp.Or(othersErr, err)
}

// addProviders has a cap too, and those that hold work back come first.
func (r reading) addProviders(v *store.View, queues []store.Queue) error {
	troubles, err := v.Troubles()
	if err != nil {
		return err
	}
	var holding, free []*catalog.Provider
	seen := map[string]bool{}
	for _, q := range queues {
		if seen[q.Provider.Name] {
			continue
		}
		p, err := catalog.DecodeProvider(q.Provider, v.Now)
		if err != nil {
			return err
		}
		seen[p.Name] = true
		if p.Holding() || troubles[p.Name] != (store.Trouble{}) {
			holding = append(holding, p)
		} else {
			free = append(free, p)
		}
	}
	for _, p := range slices.Concat(holding, free)[:min(len(seen), limit.QueueLabels)] {
		for _, state := range []pace.Health{pace.Healthy, pace.Throttled, pace.Down} {
			r.add(providerState, oneIf(p.Pacer.Health() == state), p.Name, string(state))
		}
		r.add(learnedRate, p.Pacer.Learner.Rate, p.Name)
		t := troubles[p.Name]
		for state, n := range map[string]int{"paused": t.Paused, string(pace.Throttled): t.Throttled, string(pace.Down): t.Down} {
			r.add(tenants, float64(n), p.Name, state)
		}
	}
	return nil
}
