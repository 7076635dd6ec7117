package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/linkraft/linkraft/cluster/internal/notify"
	"github.com/linkraft/linkraft/codec"
)

// Readiness is a lease. A member is ready for leaseTime from the beginning of
// its last successful fence. The leader notes when it answered each member, which
// is later, and so knows when a lease has certainly run out.
//
// A fence that the leader answers after a write has committed succeeds only once
// the member has applied that write. So for each member it is enough to wait
// until it has the write, or until the lease that it held before has run out.
const (
	// Both lie under the 3 s that are promised, with room for an election.
	leaseTime = 2400 * time.Millisecond
	// leaseWait is leaseTime on the leader's clock, which may run faster.
	leaseWait = 2500 * time.Millisecond
)

const noLeaderDetail = "there is no leader: an election is under way, or this node cannot reach a majority of the voters"

// NotReady says why a node is not ready.
type NotReady struct {
	// Reason is one of removed, joining, disk, no-leader and behind.
	Reason string
	Detail string
}

func (e *NotReady) Error() string { return e.Detail }

// Ready returns nil, or a *NotReady.
func (n *Node) Ready() error {
	if why := n.notReady(); why != nil {
		return why
	}
	return nil
}

func (n *Node) notReady() *NotReady {
	if n.removed() {
		return &NotReady{"removed", removedDetail}
	}
	if !n.HasState() {
		return &NotReady{"joining", "this node has not joined a cluster yet"}
	}
	if err := n.guard.Fault(); err != nil {
		return &NotReady{"disk", "this node only redirects, because " + err.Error()}
	}
	if !n.fences.leased() {
		if n.reigns.current().leader == "" {
			return &NotReady{"no-leader", noLeaderDetail}
		}
		return &NotReady{"behind", "this node has not caught up with the leader"}
	}
	if !n.cfg.Replica && !n.members().hasVoter(n.id) {
		return &NotReady{"joining", "this node has caught up and waits for its vote"}
	}
	return nil
}

func (f *fences) leased() bool { return f.age() < leaseTime }

// grants is what a leader knows of the leases.
type grants struct {
	mu   sync.Mutex
	term uint64
	// elected stands for the grants of earlier leaders, which all came before it.
	elected time.Time
	last    map[string]time.Time
	// members and left, on every node, remember who was a member a moment ago and
	// may still hold a lease.
	members members
	left    map[string]time.Time
	// skipped is when this node last came by a membership without seeing those
	// before it. A node that it has never heard of may have held a lease then.
	skipped time.Time
}

// enter must be called with g.mu held.
func (g *grants) enter(term uint64) {
	if term > g.term {
		g.term, g.elected, g.last = term, time.Now(), map[string]time.Time{}
	}
}

func (g *grants) record(term uint64, id string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.enter(term)
	g.last[id] = time.Now()
}

// expiry is when the lease that id may hold now will have run out.
func (g *grants) expiry(term uint64, id string) time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.enter(term)
	if last, ok := g.last[id]; ok {
		return last.Add(leaseWait)
	}
	return g.elected.Add(leaseWait)
}

func (g *grants) noteMembers(now members) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.left == nil {
		g.left = map[string]time.Time{}
	}
	for _, m := range g.members {
		if !now.has(m.ID) {
			g.left[m.ID] = time.Now()
		}
	}
	g.members = now
}

// skipTo is called before the node takes up a state file, at its start or from
// a snapshot. The founders' membership has none before it.
func (g *grants) skipTo(membershipIndex uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if membershipIndex > 1 {
		g.skipped = time.Now()
	}
}

// strangersExpiry is when the leases of nodes that left unseen will have run out.
func (g *grants) strangersExpiry() time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.skipped.Add(leaseWait)
}

// recentMembers lists those in the applied membership, and those just removed.
func (g *grants) recentMembers() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.left, func(_ string, at time.Time) bool { return time.Since(at) > leaseWait })
	return slices.AppendSeq(g.members.ids(), maps.Keys(g.left))
}

// Settle returns once every member has applied the entry at index, or has
// certainly stopped reporting ready. That takes under 3 s.
func (n *Node) Settle(ctx context.Context, index uint64) error {
	_, err := n.askLeader(ctx, codec.MethodSettle, question(codec.Question{Index: index}))
	return err
}

func (n *Node) serveSettle(ctx context.Context, c *consensus, index uint64) error {
	term, err := n.leaderTerm(c)
	if err != nil {
		return err
	}
	// From here on, this leader and all later ones answer fences with index or more.
	if committed, err := n.committedIndex(c, term); err != nil || committed < index {
		return errNotLeader
	}
	// Only then has this node seen every membership up to index.
	if err := n.store.WaitApplied(ctx, index); err != nil {
		return err
	}
	ids := slices.Concat(c.members().ids(), n.grants.recentMembers())
	slices.Sort(ids)
	var waits sync.WaitGroup
	for _, id := range slices.Compact(ids) {
		leased, cancel := context.WithDeadline(ctx, n.grants.expiry(term, id))
		waits.Go(func() {
			defer cancel()
			for n.askApplied(leased, id, index) != nil && notify.Wait(leased, nil, retryMax) {
			}
		})
	}
	waits.Wait()
	notify.Wait(ctx, nil, time.Until(n.grants.strangersExpiry()))
	return ctx.Err()
}

// askApplied waits until the node id has applied the entry at index.
func (n *Node) askApplied(ctx context.Context, id string, index uint64) error {
	_, err := n.call(ctx, id, codec.MethodApplied, codec.EncodeQuestion(codec.Question{Index: index}))
	return err
}
