package measure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/linkraft/linkraft/client"
	"github.com/linkraft/linkraft/jepsen/lab"
)

const (
	rejoinTarget = 2 * time.Second
	// fullLoadClients of each kind, creating and visiting, work on each node without a pause.
	fullLoadClients = 16
)

// withLinkraft calls use with a cluster that is whole and has a link on every node.
func withLinkraft(ctx context.Context, config lab.Config, use func(s *store, code string) error) (err error) {
	config.Flags = []string{"--resolve-limit=0"} // all visitors have one address
	s, err := newLinkraft(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	leader, err := s.heal(ctx)
	if err != nil {
		return err
	}
	link, err := leader.API.Create(ctx, client.NewLink{Destination: destination})
	if err != nil {
		return err
	}
	return use(s, link.Code)
}

// Elections counts the elections while clients create and visit as fast as they can.
func Elections(ctx context.Context, out io.Writer, config lab.Config, length time.Duration) error {
	return withLinkraft(ctx, config, func(s *store, code string) error {
		before, err := s.Nodes[0].API.Cluster(ctx)
		if err != nil {
			return err
		}
		var creates, visits, failures atomic.Int64
		var clients sync.WaitGroup
		end := time.Now().Add(length)
		repeat := func(done *atomic.Int64, request func() error) {
			for ctx.Err() == nil && time.Now().Before(end) {
				if request() == nil {
					done.Add(1)
				} else {
					failures.Add(1)
				}
			}
		}
		for _, n := range s.Nodes {
			for range fullLoadClients {
				clients.Go(func() { repeat(&creates, func() error { return s.write(ctx, n) }) })
				clients.Go(func() { repeat(&visits, func() error { _, err := n.API.Resolve(ctx, code); return err }) })
			}
		}
		clients.Wait()
		after, err := s.Nodes[0].API.Cluster(ctx)
		if err != nil {
			return err
		}
		var v verdicts
		fmt.Fprintf(out, "%v at %.0f creates and %.0f redirects a second, %d errors: %d elections. Target, none: %s\n",
			length, float64(creates.Load())/length.Seconds(), float64(visits.Load())/length.Seconds(), failures.Load(),
			after.Term-before.Term, v.judge(after.Term == before.Term && creates.Load() > 0))
		return v.err
	})
}

// Rejoin times a follower from its start until it is ready, after it was down under writes.
func Rejoin(ctx context.Context, out io.Writer, config lab.Config, rounds int, down time.Duration) error {
	return withLinkraft(ctx, config, func(s *store, _ string) error {
		var times []time.Duration
		for round := range rounds {
			leader, err := s.heal(ctx)
			if err != nil {
				return err
			}
			n := s.Others(leader)[round%2]
			pause, err := underWrites(ctx, s.writesTo([]*lab.Node{leader}), func() error {
				if err := errors.Join(n.Kill(), lab.Sleep(ctx, down)); err != nil {
					return err
				}
				began := time.Now()
				err := errors.Join(n.Start(ctx), await(ctx, n.API.Ready))
				times = append(times, time.Since(began))
				return err
			})
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "round %d: ready after %d ms, having missed about %d writes\n", round+1, times[round].Milliseconds(), pause.Sent)
		}
		var v verdicts
		fmt.Fprintf(out, "Down for %v, ready %s after its start. Target, %v: %s\n", down, spread(times), rejoinTarget, v.judge(median(times) <= rejoinTarget))
		return v.err
	})
}

// Disk breaks the leader's disk, and wants another leader while the old one redirects.
func Disk(ctx context.Context, out io.Writer, config lab.Config, rounds int) error {
	if !config.Disks {
		return errors.New("this needs root and loop devices")
	}
	return withLinkraft(ctx, config, func(s *store, code string) error {
		var v verdicts
		for _, trouble := range []struct {
			name  string
			cause func(*lab.Node) error
		}{{"full", (*lab.Node).FillDisk}, {"hung", (*lab.Node).HangDisk}} {
			var writes series
			var visits visitTally
			for range rounds {
				pause, err := s.lose(ctx, loss{do: func(ctx context.Context, _ *lab.Lab, leader *lab.Node) error {
					if err := trouble.cause(leader); err != nil {
						return err
					}
					return s.awaitSuccessor(ctx, leader, code, &visits)
				}})
				if err != nil {
					return fmt.Errorf("a %s disk: %w", trouble.name, err)
				}
				writes.add(pause)
			}
			fmt.Fprintf(out, "A %s disk: replaced %d times; writes paused %s, with %d errors of %d; the old leader failed %d of %d redirects. Target: %s\n",
				trouble.name, rounds, spread(writes.pauses), writes.errors, writes.sent, visits.failed, visits.sent, v.judge(visits.failed+writes.errors == 0))
		}
		return v.err
	})
}

type visitTally struct{ sent, failed int }

// awaitSuccessor visits the old leader until another has led for a margin.
func (s *store) awaitSuccessor(ctx context.Context, old *lab.Node, code string, visits *visitTally) error {
	var replaced time.Time
	return await(ctx, func(ctx context.Context) error {
		visits.sent++
		if _, err := old.API.Resolve(ctx, code); err != nil {
			visits.failed++
		}
		leads := func(n *lab.Node) bool { health, _ := n.API.Health(ctx); return health.Role == "leader" }
		if replaced.IsZero() && slices.ContainsFunc(s.Others(old), leads) {
			replaced = time.Now()
		}
		if replaced.IsZero() || time.Since(replaced) < margin {
			return errors.New("the leader was not replaced")
		}
		return nil
	})
}
