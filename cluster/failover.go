package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/linkraft/linkraft/cluster/internal/notify"
	"github.com/linkraft/linkraft/codec"
)

// Raft replaces a leader after a silence, which cannot be told from a slow
// moment and so must be long. Two cases need no waiting.
//
// A leader that stops on purpose hands over first.
//
// A leader that has crashed leaves proof: its connections are reset and its port
// refuses new ones. A follower that sees this asks the other voters whether they
// are refused too. If a majority are, the one with the longest log campaigns at
// once. That skips pre-vote, hence the majority; the election is as safe as any.
const (
	inquestEvery = 3 * time.Millisecond
	// lingerTimeout bounds a stopping node's wait for the clicks of its peers.
	lingerTimeout = 3 * time.Second
)

func (n *Node) watchLeader(c *consensus) {
	for {
		changed := n.network.Changed.Next()
		if r := n.reigns.current(); r.leader != "" && r.leader != n.id {
			ctx, cancel := r.within(n.ctx)
			n.holdInquest(ctx, c, r.leader)
			cancel()
		}
		select {
		case <-changed:
		case <-n.ctx.Done():
			return
		}
	}
}

// holdInquest asks more than once: a dying process closes its sockets in no
// particular order, and its last entries may still be on their way to a log.
func (n *Node) holdInquest(ctx context.Context, c *consensus, leader string) {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.ElectionTimeout/2)
	defer cancel()
	for !n.network.Peer(leader).State().Up {
		if n.isHeir(ctx, c, leader) && c.State() == raft.Follower && ctx.Err() == nil {
			c.transport.Campaign()
			return
		}
		if !notify.Wait(ctx, nil, inquestEvery) {
			return
		}
	}
}

// isHeir reports whether a majority finds the leader dead, and this node has the
// longest log among them.
func (n *Node) isHeir(ctx context.Context, c *consensus, leader string) bool {
	type testimony struct {
		id string
		codec.NodeStatus
	}
	ms, term := c.members(), c.CurrentTerm()
	var witnesses []testimony
	gather(ctx, ms.voters().without(leader), func(ctx context.Context, m member) testimony {
		body, err := n.call(ctx, m.ID, codec.MethodWitness, codec.EncodeQuestion(codec.Question{Node: leader}))
		if err != nil {
			return testimony{}
		}
		status, _ := codec.DecodeNodeStatus(body)
		return testimony{m.ID, status}
	}, func(t testimony) bool {
		if t.Term == term {
			witnesses = append(witnesses, t)
		}
		return false
	})
	return len(witnesses) >= ms.quorum() && n.id == slices.MaxFunc(witnesses, func(a, b testimony) int {
		return cmp.Or(cmp.Compare(a.LastTerm, b.LastTerm), cmp.Compare(a.LastIndex, b.LastIndex), cmp.Compare(a.id, b.id))
	}).id
}

func (n *Node) serveWitness(ctx context.Context, c *consensus, from, leader string) ([]byte, error) {
	if n.guard.Fault() != nil || !n.network.Peer(leader).Refuses(ctx) {
		return nil, errors.New("this node has no proof that the leader is dead")
	}
	status := n.report(from)
	status.LastIndex, status.LastTerm = c.lastEntry()
	return codec.EncodeNodeStatus(status), nil
}

// HandOver gives up leadership, if another voter can take it, and declines it
// from now on. The node goes on serving until Close.
func (n *Node) HandOver(ctx context.Context) {
	n.leaving.Store(true)
	c := n.consensus.Load()
	for c != nil && n.IsLeader() {
		if errors.Is(n.abdicate(ctx, c, c.members()), errNoHeir) || !notify.Wait(ctx, nil, retryMin) {
			return
		}
	}
}

var (
	errNoHeir      = errors.New("no other voter is ready to lead")
	errHeirStalled = errors.New("the heir has not followed the log since the last hand-over failed")
)

// fitToLead reports whether a member would keep the leadership if it got it.
func (s memberState) fitToLead() bool {
	return s.Up && s.member.voter && s.NotReady == "" && !s.Leaving && !s.DiskLow && !s.Replica
}

// abdicate hands the leadership to the first of candidates that says it is fit.
// Raft's own choice may be a dead node.
func (n *Node) abdicate(ctx context.Context, c *consensus, candidates members) error {
	var heir member
	polling, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	gather(polling, candidates.voters().without(n.id), n.poll, func(s memberState) bool {
		if !s.fitToLead() {
			return false
		}
		heir = s.member
		return !c.transport.Doubts(raft.ServerID(heir.ID))
	})
	if heir.ID == "" {
		return errNoHeir
	}
	return c.handTo(ctx, heir)
}

func (c *consensus) handTo(ctx context.Context, heir member) error {
	c.handing.Lock()
	defer c.handing.Unlock()
	id := raft.ServerID(heir.ID)
	if c.transport.Doubts(id) {
		return errHeirStalled
	}
	err := await(ctx, c.LeadershipTransferToServer(id, raft.ServerAddress(heir.String())))
	if err != nil && !errors.Is(err, raft.ErrNotLeader) {
		c.transport.Doubt(id)
	}
	return err
}

// heirOfUnreachable finds a successor for a leader that a majority cannot call.
// Raft needs only the leader's own connections and sees nothing wrong, while the
// others can neither forward a write nor stay ready. So none of them is fitToLead.
func heirOfUnreachable(otherVoters []memberState, quorum int) (heir member, found bool) {
	shutOut := slices.DeleteFunc(otherVoters, func(s memberState) bool { return !s.CannotCall() })
	if len(shutOut) < quorum {
		return member{}, false
	}
	return slices.MaxFunc(shutOut, func(a, b memberState) int { return cmp.Compare(a.Applied, b.Applied) }).member, true
}

// awaitPeersClicks keeps this node's vote available while others deliver their
// clicks, so that a stop of all nodes, at once or in turn, loses none.
func (n *Node) awaitPeersClicks() {
	if !n.leaving.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(n.ctx, lingerTimeout)
	defer cancel()
	began := time.Now()
	for n.clicksNeedThisVote(ctx, time.Since(began)) && notify.Wait(ctx, nil, retryMax) {
	}
}

// clicksNeedThisVote reports whether a peer that is stopping holds any clicks or,
// if the quorum ends with this node, whether any peer holds some older than age.
func (n *Node) clicksNeedThisVote(ctx context.Context, age time.Duration) bool {
	ms := n.members()
	staying, held := 0, false
	for _, s := range n.pollAll(ctx, ms.without(n.id)) {
		switch {
		case !s.Up:
		case s.Leaving && s.ClickBacklog > 0:
			return true
		case !s.Leaving:
			held = held || s.ClickBacklog > age
			if s.member.voter {
				staying++
			}
		}
	}
	return held && staying < ms.quorum()
}
