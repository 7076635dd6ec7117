package cluster

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/linkraft/linkraft/cluster/internal/notify"
	"github.com/linkraft/linkraft/codec"
)

// The leader gathers the commands that arrive while it syncs into one entry, so
// that they share the syncs of the log and of the state file.
const (
	// entriesInFlight lets one entry be logged while the one before is applied.
	entriesInFlight  = 2
	maxEntryCommands = 256
	maxEntryBytes    = 256 << 10 // and the command that crosses it

	// Past these limits a write is refused at once. Those on writes that have
	// entered hold for each node, and are low on a replica, which is there for
	// its visitors; the queues are the leader's.
	maxEntered        = 1024
	maxEnteredReplica = 64
	maxQueued         = 2048
	maxQueuedBulk     = 256
	maxQueuedBytes    = 32 << 20

	// bulkLagWait is how long bulk work waits for a member to keep up.
	bulkLagWait = 250 * time.Millisecond
)

type proposals struct {
	entered      chan struct{}
	urgent, bulk queue
	// lastUrgent is when the last urgent entry was sent.
	lastUrgent atomic.Pointer[time.Time]
	// noRoom is set while the cluster's disks are too full for writes.
	noRoom atomic.Bool
}

type queue struct {
	waiting chan *proposal
	bytes   atomic.Int64
}

type proposal struct {
	ctx     context.Context
	command []byte
	done    chan struct{}
	result  codec.Result
	err     error
}

func newProposals(replica bool) *proposals {
	p := &proposals{entered: make(chan struct{}, maxEntered)}
	if replica {
		p.entered = make(chan struct{}, maxEnteredReplica)
	}
	p.urgent.waiting = make(chan *proposal, maxQueued)
	p.bulk.waiting = make(chan *proposal, maxQueuedBulk)
	p.lastUrgent.Store(&time.Time{})
	return p
}

func (q *queue) put(p *proposal) bool {
	if q.bytes.Add(int64(len(p.command))) <= maxQueuedBytes {
		select {
		case q.waiting <- p:
			return true
		default:
		}
	}
	q.bytes.Add(-int64(len(p.command)))
	return false
}

// take waits for a proposal, and returns it with up to limit-1 that are waiting
// too. Those whose callers have given up are dropped. It is nil once ctx ends.
func (q *queue) take(ctx context.Context, limit int) []*proposal {
	var taken []*proposal
	for bytes := 0; len(taken) < limit && bytes < maxEntryBytes; {
		var p *proposal
		select {
		case p = <-q.waiting:
		default:
			if len(taken) > 0 {
				return taken
			}
			select {
			case p = <-q.waiting:
			case <-ctx.Done():
				return nil
			}
		}
		q.bytes.Add(-int64(len(p.command)))
		if p.ctx.Err() == nil {
			taken, bytes = append(taken, p), bytes+len(p.command)
		}
	}
	return taken
}

func (n *Node) servePropose(ctx context.Context, c *consensus, from string, command []byte, bulk bool) ([]byte, error) {
	switch {
	case !n.IsLeader():
		return nil, errNotLeader
	case n.proposals.noRoom.Load():
		return nil, verdictUnavailable("the cluster's disks are nearly full, so writes are refused until space is freed")
	case !n.belonging.applied.Load().members.has(from) && !c.members().has(from):
		return nil, verdictUnavailable("this node is not a member of the cluster")
	}
	q := &n.proposals.urgent
	if bulk {
		q = &n.proposals.bulk
	}
	p := &proposal{ctx: ctx, command: command, done: make(chan struct{})}
	if !q.put(p) {
		return nil, verdictUnavailable("the leader has too many writes in progress")
	}
	select {
	case <-p.done:
		if p.err != nil {
			return nil, p.err
		}
		return codec.EncodeResult(p.result), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-n.ctx.Done():
		return nil, errNotLeader
	}
}

// commit puts the proposals into one entry, and answers them. It returns the
// entry's index, or 0 if it may not have committed.
func (n *Node) commit(c *consensus, batch []*proposal) (index uint64) {
	commands := make([][]byte, len(batch))
	for i, p := range batch {
		commands[i] = p.command
	}
	var results []codec.Result
	future := c.Apply(codec.EncodeEntry(commands), time.Second)
	err := await(n.ctx, future)
	if err == nil {
		index = future.Index()
		if results = future.Response().([]codec.Result); len(results) != len(batch) {
			err = errors.New("the entry was applied without its results")
		}
	}
	for i, p := range batch {
		if p.err = err; err == nil {
			p.result = results[i]
		}
		close(p.done)
	}
	return index
}

func (n *Node) packEntries(c *consensus) {
	for {
		batch := n.proposals.urgent.take(n.ctx, maxEntryCommands)
		if batch == nil {
			return
		}
		n.proposals.lastUrgent.Store(new(time.Now()))
		n.commit(c, batch)
	}
}

// packBulk commits one bulk command at a time. Before the next it lets the
// members apply it, so a fence never queues behind more than one; and while there
// are urgent writes, it leaves them half of the time.
func (n *Node) packBulk(c *consensus) {
	for {
		batch := n.proposals.bulk.take(n.ctx, 1)
		if batch == nil {
			return
		}
		began := time.Now()
		index := n.commit(c, batch)
		ctx, cancel := context.WithTimeout(n.ctx, bulkLagWait)
		keepingUp := c.members().where(func(m member) bool { return m.ID != n.id && n.network.Peer(m.ID).State().CaughtUp })
		gather(ctx, keepingUp, func(ctx context.Context, m member) error { return n.askApplied(ctx, m.ID, index) },
			func(error) bool { return false })
		cancel()
		if n.proposals.lastUrgent.Load().After(began) {
			notify.Wait(n.ctx, nil, min(time.Since(began), bulkLagWait))
		}
	}
}
