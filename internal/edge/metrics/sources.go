package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
)

var (
	sourceUp       = newGauge("source_up", "1 if this node's last look at the source succeeded.", "source")
	sourceAge      = newGauge("source_oldest_age_seconds", "How long the first message has waited to be taken in, or 0.", "source")
	sourceSetAside = newGauge("source_set_aside", "Messages that could not be published, and are kept in the source.", "source")
	connectorUp    = newGauge("connector_up", "1 if this node's last ping or push through the connector succeeded.", "connector")
)

// sources are as this node last saw them.
type sources func(auth.Caller) []client.Source

// Describe implements prometheus.Collector.
func (sources) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (health sources) Collect(out chan<- prometheus.Metric) {
	values := reading{}
	for _, s := range health(auth.Server) {
		values.add(sourceUp, oneIf(s.State == client.SourceHealthy), s.Name)
		values.add(sourceAge, s.OldestAge.Std().Seconds(), s.Name)
		values.add(sourceSetAside, float64(s.SetAside), s.Name)
	}
	values.send(out)
}

// connectors are too.
type connectors func(auth.Caller) []client.Connector

// Describe implements prometheus.Collector.
func (connectors) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (health connectors) Collect(out chan<- prometheus.Metric) {
	values := reading{}
	for _, c := range health(auth.Server) {
		values.add(connectorUp, oneIf(c.State == client.SourceHealthy), c.Name)
	}
	values.send(out)
}
