package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/linkraft/linkraft/jepsen"
	"github.com/linkraft/linkraft/jepsen/report"
)

const minSoak = 30 * time.Second

type soakCmd struct {
	Duration time.Duration `default:"45m" help:"How long it runs. The Raft log fills for the first five minutes, so a run under 20 fails."`
	Seed     uint64        `default:"1" help:"Fixes the restarts and their order."`
	reportFlags
	rigFlags
}

func (c *soakCmd) Run(ctx context.Context, out io.Writer) error {
	if c.Duration < minSoak {
		return fmt.Errorf("--duration must be %v or more", minSoak)
	}
	return c.withRig(ctx, out, []string{"stop"}, nil, func(rig jepsen.Rig) error {
		outcome := jepsen.Soak(ctx, rig, c.Seed, c.Duration, func(step string) { fmt.Fprintln(out, time.Now().Format(time.TimeOnly), step) })
		printVerdicts(out, outcome)
		return errors.Join(c.tell(out, outcome), c.conclude(out, report.Page{Outcomes: []report.Outcome{outcome}}))
	})
}
