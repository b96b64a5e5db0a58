package service

import (
	"io"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

// Metrics are the server's Prometheus metrics.
type Metrics struct {
	BoltConnections *metrics.Gauge

	refreshes, refreshFailures                     *metrics.Counter
	set                                            *metrics.Set
	queries, queryFailures, authenticationFailures *metrics.Counter
	queryDuration                                  *metrics.PrometheusHistogram
}

func newMetrics(s *Service) *Metrics {
	set := metrics.NewSet()
	set.NewGauge("quiver_queries_running", func() float64 { return float64(len(s.admission.slots)) })
	set.NewGauge("quiver_queries_queued", func() float64 { return float64(s.admission.queueLength.Load()) })
	set.NewGauge("quiver_memory_used_bytes", func() float64 { return float64(s.Engine.Stats().MemoryUsed) })
	set.NewGauge("quiver_memory_limit_bytes", func() float64 { return float64(s.Engine.Stats().MemoryLimit) })
	return &Metrics{
		set:                    set,
		BoltConnections:        set.NewGauge("quiver_bolt_connections", nil),
		refreshes:              set.NewCounter("quiver_refreshes_total"),
		refreshFailures:        set.NewCounter("quiver_refresh_failures_total"),
		queries:                set.NewCounter("quiver_queries_total"),
		queryFailures:          set.NewCounter("quiver_query_failures_total"),
		authenticationFailures: set.NewCounter("quiver_authentication_failures_total"),
		queryDuration:          set.NewPrometheusHistogramExt("quiver_query_duration_seconds", metrics.ExponentialBuckets(1e-4, 4, 11)),
	}
}

func (m *Metrics) recordQuery(startTime time.Time, err error) {
	m.queries.Inc()
	m.queryDuration.UpdateDuration(startTime)
	if err != nil {
		m.queryFailures.Inc()
	}
}

// Write writes these metrics and the Go runtime's in Prometheus's text format.
func (m *Metrics) Write(w io.Writer) {
	m.set.WritePrometheus(w)
	metrics.WriteGoMetrics(w)
}
