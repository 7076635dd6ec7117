package clicks

import "github.com/VictoriaMetrics/metrics"

// meters count clicks, not rows. Every recorded click is buffered, delivered or dropped.
type meters struct {
	recorded, delivered, dropped    *metrics.Counter
	shedSource, shedAgent, shedTime *metrics.Counter
	logWritten, logDropped          *metrics.Counter
}

func (c *Counter) register(set *metrics.Set) {
	c.meters = meters{
		recorded:   set.NewCounter("linkraft_clicks_recorded_total"),
		delivered:  set.NewCounter("linkraft_clicks_delivered_total"),
		dropped:    set.NewCounter("linkraft_clicks_dropped_total"),
		shedSource: set.NewCounter(`linkraft_clicks_shed_total{detail="source"}`),
		shedAgent:  set.NewCounter(`linkraft_clicks_shed_total{detail="agent"}`),
		shedTime:   set.NewCounter(`linkraft_clicks_shed_total{detail="time"}`),
		logWritten: set.NewCounter("linkraft_click_log_written_total"),
		logDropped: set.NewCounter("linkraft_click_log_dropped_total"),
	}
	set.NewGauge("linkraft_clicks_buffered", func() float64 { return float64(c.buffered()) })
	set.NewGauge("linkraft_clicks_backlog_seconds", func() float64 { return c.Backlog().Seconds() })
}
