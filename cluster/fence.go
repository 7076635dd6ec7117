package cluster

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/linkraft/linkraft/cluster/internal/notify"
	"github.com/linkraft/linkraft/codec"
)

// A fence asks the leader how far the log has committed, and waits until the
// local file is there. Whatever was acknowledged before the fence began can then
// be read locally.
//
// One goroutine makes the fences, one after the other. Callers share the next
// one to begin, never the one in flight, whose answer may predate them. So any
// number of callers cost the leader at most one call per fenceSpacing, and there
// is no cached answer to go stale.
const (
	fenceSpacing = 2500 * time.Microsecond
	// renewEvery is the pause between fences that nobody asks for.
	renewEvery = 400 * time.Millisecond
)

type fences struct {
	wanted   chan struct{}
	begun    atomic.Uint64 // counts fences
	last     atomic.Pointer[fence]
	finished notify.Signal
}

// fence is one that succeeded.
type fence struct {
	number     uint64
	began      time.Time
	clicksAsOf time.Time
}

// Fence returns once the local file holds everything that was committed before
// the call. It fails only when ctx ends.
func (n *Node) Fence(ctx context.Context) error {
	f := &n.fences
	number := f.begun.Load() + 1
	select {
	case f.wanted <- struct{}{}:
	default:
	}
	for {
		finished := f.finished.Next()
		if last := f.last.Load(); last != nil && last.number >= number {
			return nil
		}
		select {
		case <-finished:
			continue
		case <-ctx.Done():
		case <-n.ctx.Done():
		}
		n.metrics.fencesMissed.Inc()
		return n.noAnswer()
	}
}

func (n *Node) keepFencing(c *consensus) {
	f := &n.fences
	for {
		next := &fence{number: f.begun.Add(1), began: time.Now(), clicksAsOf: n.ClicksAsOf()}
		if err := n.makeFence(c, next); err != nil {
			if !notify.Wait(n.ctx, nil, retryMax) {
				return
			}
			continue
		}
		f.last.Store(next)
		f.finished.Fire()
		n.metrics.fenceSeconds.UpdateDuration(next.began)
		notify.Wait(n.ctx, nil, fenceSpacing-time.Since(next.began))
		if !notify.Wait(n.ctx, f.wanted, renewEvery-time.Since(next.began)) {
			return
		}
	}
}

// makeFence waits for the index however long it takes. A node that cannot keep
// up therefore stops asking, and its lease stops delaying Settle.
func (n *Node) makeFence(c *consensus, f *fence) error {
	body, err := n.askLeader(n.ctx, codec.MethodFence, func(string) ([]byte, error) {
		return codec.EncodeQuestion(codec.Question{Term: c.CurrentTerm()}), nil
	})
	if err != nil {
		return err
	}
	reply, err := codec.DecodeFenceReply(body)
	if err != nil {
		return err
	}
	if reply.ClickLag > 0 {
		f.clicksAsOf = f.began.Add(-reply.ClickLag)
	}
	return n.store.WaitApplied(n.ctx, reply.Index)
}

// ClicksAsOf is a time, on this node's clock, up to which the local file holds
// the clicks of every node in contact with the leader. Take it before reading
// the counts. It is zero until a fence has told.
func (n *Node) ClicksAsOf() time.Time {
	if last := n.fences.last.Load(); last != nil {
		return last.clicksAsOf
	}
	return time.Time{}
}

// OutOfContact is the age of the last fence. Before the first it is unbounded,
// since nothing says how long the node was down.
func (n *Node) OutOfContact() time.Duration { return n.fences.age() }

func (f *fences) age() time.Duration {
	last := f.last.Load()
	if last == nil {
		return math.MaxInt64
	}
	// The monotonic clock stands still while a machine is suspended, and the
	// wall clock can be set back. The larger age is the safe one.
	now := time.Now()
	return max(now.Sub(last.began), now.Round(0).Sub(last.began))
}

func (n *Node) serveFence(ctx context.Context, c *consensus, from string, askerTerm uint64) ([]byte, error) {
	term, err := n.leaderTerm(c)
	if err != nil {
		return nil, err
	}
	ms := c.members()
	if !ms.has(from) {
		return nil, verdictRefused("this node is not a member of the cluster")
	}
	// Both of these must come before the index is read.
	n.grants.record(term, from)
	reply := codec.FenceReply{ClickLag: n.clickLag(ms)}
	if reply.Index, err = n.committedIndex(c, term); err != nil {
		return nil, err
	}
	// The asker read its own term after its callers had arrived, so it counts
	// as a witness. Among three nodes that is already a majority.
	witness := ""
	if 0 < askerTerm && askerTerm <= term {
		witness = from
	}
	if err := n.confirmLeadership(ctx, ms, term, witness); err != nil {
		return nil, err
	}
	n.metrics.fencesServed.Inc()
	return codec.EncodeFenceReply(reply), nil
}

// committedIndex returns the last committed entry that a state file will show.
// Raft's own empty entries never reach it, so waiting for one would not end.
func (n *Node) committedIndex(c *consensus, term uint64) (uint64, error) {
	var entry raft.Log
	index := c.CommitIndex()
	// A new leader does not know what has committed until an entry of its own has.
	if err := c.log.GetLog(index, &entry); err != nil || entry.Term != term {
		return 0, errNotLeader
	}
	for !reachesMachine(&entry) {
		index--
		if applied := n.store.Position().Index; index <= applied {
			return applied, nil
		}
		if err := c.log.GetLog(index, &entry); err != nil {
			return 0, err
		}
	}
	return index, nil
}

// confirmLeadership succeeds if a majority of voters has seen no term after
// term. Then no other leader can have committed anything before it was called.
//
// Raft's VerifyLeader will not do: it counts replicas, and answers to heartbeats
// that were sent before it.
func (n *Node) confirmLeadership(ctx context.Context, ms members, term uint64, witness string) error {
	unheard := ms.voters().without(n.id).without(witness)
	lacking := ms.quorum() - (len(ms.voters()) - len(unheard))
	if lacking <= 0 {
		return nil
	}
	ctx, cancel := n.reigns.current().within(ctx)
	defer cancel()
	if gather(ctx, unheard, n.poll, func(s memberState) bool {
		if s.Up && 0 < s.Term && s.Term <= term {
			lacking--
		}
		return lacking == 0
	}) {
		return nil
	}
	return errors.New("the leader cannot reach a majority")
}

// clickLag returns the age of the oldest click that a member in contact may not
// have delivered. Only durations travel, so no two clocks are compared.
func (n *Node) clickLag(ms members) time.Duration {
	lag := max(time.Nanosecond, n.cfg.ClickBacklog())
	for _, s := range n.states(ms.without(n.id)) {
		if s.Up {
			lag = max(lag, time.Since(s.AskedAt)+s.ClickBacklog)
		} else if s.Addr == "" && time.Since(s.AskedAt) < leaseTime {
			return 0 // it may be in contact, and not have been asked yet
		}
	}
	return lag
}
