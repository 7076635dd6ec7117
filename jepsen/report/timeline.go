package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/linkraft/linkraft/jepsen/history"
)

// The drawing, in its own units: a plot of latency with the faults behind it,
// and under it a lane of errors for each node.
const (
	plotLeft, plotWidth = 70, 1020
	plotTop, plotHeight = 10, 220
	laneHeight          = 16
	columns             = 510

	fastest = 100 * time.Microsecond
	slowest = 20 * time.Second
)

type timeline struct {
	Left, Right, Top, PlotHeight, Height int

	Bands             []band
	Writes, Redirects string // paths through the slowest answer of each column
	Lanes             []lane
	Latencies, Times  []tick
}

type band struct {
	X, Width, Recovery float64
	Name, Steps        string
}

type lane struct {
	Y      int
	Node   string
	Errors string // a path with a stroke in each column that has one
}

type tick struct {
	At    float64
	Label string
}

func round(v float64) float64 { return math.Round(v*10) / 10 }

func height(latency time.Duration) float64 {
	share := math.Log(float64(min(max(latency, fastest), slowest))/float64(fastest)) / math.Log(float64(slowest/fastest))
	return round(plotTop + plotHeight*(1-share))
}

func columnX(column int) int { return plotLeft + column*plotWidth/columns }

func newTimeline(h *history.History) timeline {
	length := max(h.Quiet, time.Second)
	x := func(t time.Duration) float64 {
		return round(plotLeft + plotWidth*float64(min(t, length))/float64(length))
	}
	t := timeline{Left: plotLeft, Right: plotLeft + plotWidth, Top: plotTop, PlotHeight: plotHeight,
		Height: plotTop + plotHeight + (len(h.Nodes)+2)*laneHeight}
	for _, f := range h.Faults {
		t.Bands = append(t.Bands, band{x(f.Start), round(x(f.Healed) - x(f.Start)), round(x(f.Recovered) - x(f.Start)), f.Name, strings.Join(f.Steps, "\n")})
	}
	for latency := time.Millisecond; latency < slowest; latency *= 10 {
		t.Latencies = append(t.Latencies, tick{height(latency), latency.String()})
	}
	step := max(time.Second, (length / 10).Round(5*time.Second))
	for at := time.Duration(0); at < length; at += step {
		t.Times = append(t.Times, tick{x(at), fmt.Sprintf("%.0f s", at.Seconds())})
	}
	worst := func(counts func(history.Op) bool) (latencies [columns]time.Duration) {
		for _, op := range h.Ops {
			if op.Call < length && counts(op) {
				column := int(columns * op.Call / length)
				latencies[column] = max(latencies[column], op.Return-op.Call, 1)
			}
		}
		return latencies
	}
	t.Writes, t.Redirects = dots(worst(history.Op.Acknowledged)), dots(worst(history.Op.Found))
	for i, node := range h.Nodes {
		l := lane{Y: plotTop + plotHeight + (i+1)*laneHeight, Node: node}
		for column, latency := range worst(func(op history.Op) bool { return op.Node == node && op.Failed() }) {
			if latency > 0 {
				l.Errors += fmt.Sprintf("M%d %dv-10", columnX(column), l.Y)
			}
		}
		t.Lanes = append(t.Lanes, l)
	}
	return t
}

func dots(latencies [columns]time.Duration) string {
	var path strings.Builder
	for column, latency := range latencies {
		if latency > 0 {
			fmt.Fprintf(&path, "M%d %gh0", columnX(column), height(latency))
		}
	}
	return path.String()
}
