package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/linkraft/linkraft/cluster/internal/notify"
	"github.com/linkraft/linkraft/codec"
)

// The leader tends the membership, one step at a time. A new node is added
// without a vote and gets one when it has caught up. A wiped node is a new node:
// when it has caught up, the silent member of its name is removed first. No
// member is ever removed merely for being silent.
const (
	tendEvery = 100 * time.Millisecond
	// silentAfter is how long a member must not answer before it can be replaced.
	silentAfter   = 3 * time.Second
	changeTimeout = 5 * time.Second
	maxMembers    = 64
)

func (s memberState) silent() bool { return !s.Up && time.Since(s.AskedAt) > silentAfter }

func (n *Node) tendRoster(c *consensus) {
	for notify.Wait(n.ctx, n.reigns.current().ctx.Done(), tendEvery) {
		term, err := n.leaderTerm(c)
		if err != nil {
			n.proposals.noRoom.Store(false)
			n.invited.Store(nil)
			continue
		}
		n.grants.expiry(term, n.id) // dates the election
		ctx, cancel := context.WithTimeout(n.ctx, changeTimeout)
		if err := n.tend(ctx, c, term); err != nil {
			n.log.Debug("a change of the cluster will be tried again", "cause", err)
		}
		cancel()
	}
}

func (n *Node) tend(ctx context.Context, c *consensus, term uint64) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	ms := c.members()
	states := n.states(ms)
	hasHeir := slices.ContainsFunc(states, func(s memberState) bool { return s.member.ID != n.id && s.fitToLead() })
	n.proposals.noRoom.Store(lacksRoom(ms, states))
	if hasHeir && (n.leaving.Load() || n.diskLow() || n.cfg.Replica) {
		return n.abdicate(ctx, c, ms)
	}
	if heir, found := heirOfUnreachable(n.states(ms.voters().without(n.id)), ms.quorum()); found {
		n.log.Complain("", "handing the leadership over, because a majority cannot connect to this node; check its firewall and --advertise-host")
		return c.handTo(ctx, heir)
	}
	for _, s := range states {
		if change := n.changeFor(ctx, c, ms, s); change != nil {
			return await(ctx, change)
		}
	}
	if err := n.invite(ctx, ms, term); err != nil {
		return err
	}
	for _, id := range n.invitees() {
		if change := n.admit(ctx, c, ms, id); change != nil {
			return await(ctx, change)
		}
	}
	return n.raiseLevel(ctx, states)
}

// lacksRoom reports whether the voters that answer and have room are too few to
// commit a write, because of their disks.
func lacksRoom(ms members, states []memberState) bool {
	low, roomy := 0, 0
	for _, s := range states {
		if s.member.voter && s.Up && s.DiskLow {
			low++
		} else if s.member.voter && s.Up {
			roomy++
		}
	}
	return low > 0 && roomy < ms.quorum()
}

// changeFor starts the next change that a member needs, if any.
func (n *Node) changeFor(ctx context.Context, c *consensus, ms members, s memberState) raft.Future {
	if !s.Up || !s.CaughtUp {
		return nil
	}
	m, id := s.member, raft.ServerID(s.member.ID)
	if twins := n.states(ms.named(m.Name).without(m.ID)); len(twins) > 0 {
		twin := twins[0]
		if !twin.silent() || twin.member.voter && !n.survivesWithout(ctx, ms, twin.member.ID) {
			return nil
		}
		n.log.Info("replacing a member that no longer answers", "member", m.Name)
		return c.RemoveServer(raft.ServerID(twin.member.ID), 0, changeTimeout)
	}
	label := codec.MemberLabel{ID: m.ID, Name: s.Name, Replica: s.Replica}
	if len(ms.named(label.Name).without(m.ID)) > 0 {
		n.log.Complain(m.ID, "a member keeps its old name, because another has its new one", "member", m.Name, "new_name", s.Name)
		label.Name = m.Name
	}
	switch {
	case label != m.MemberLabel: // for a member this changes only the label
		return c.AddNonvoter(id, raft.ServerAddress(label.String()), 0, changeTimeout)
	case !m.voter && !m.Replica:
		n.log.Info("a member has caught up and gets its vote", "member", m.Name)
		return c.AddVoter(id, raft.ServerAddress(label.String()), 0, changeTimeout)
	case m.voter && m.Replica && m.ID != n.id && n.survivesWithout(ctx, ms, m.ID):
		n.log.Info("a member gives up its vote to be a replica", "member", m.Name)
		return c.DemoteVoter(id, 0, changeTimeout)
	}
	return nil
}

// survivesWithout reports whether a majority of the other voters works now.
func (n *Node) survivesWithout(ctx context.Context, ms members, id string) bool {
	rest := ms.voters().without(id)
	lacking := rest.quorum()
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	return gather(ctx, rest, n.poll, func(s memberState) bool {
		if s.Up && s.NotReady == "" {
			lacking--
		}
		return lacking == 0
	})
}

// applicants lists the nodes that this one, as leader, may be asked to admit.
func (n *Node) applicants(ms members) []string {
	if len(n.cfg.Join) == 0 || !n.IsLeader() {
		return nil
	}
	var ids []string
	for _, other := range n.gossip.Others() {
		if !ms.has(other.ID) && (other.Cluster == "" || other.Cluster == n.identity().Cluster) {
			ids = append(ids, other.ID)
		}
	}
	return ids
}

// invite lets this node connect to its applicants, once it knows that it had a quorum
// after they came. A connection binds an empty node to this cluster for good, and one
// that a leader bound in its last moments could not join what is recovered from it.
func (n *Node) invite(ctx context.Context, ms members, term uint64) error {
	applicants, invited := n.applicants(ms), n.invitees()
	if slices.ContainsFunc(applicants, func(id string) bool { return !slices.Contains(invited, id) }) {
		if err := n.confirmLeadership(ctx, ms, term, ""); err != nil {
			return err
		}
	}
	n.invited.Store(&applicants)
	return nil
}

func (n *Node) invitees() []string {
	if ids := n.invited.Load(); ids != nil {
		return *ids
	}
	return nil
}

// admit starts to add an applicant, if it may join.
func (n *Node) admit(ctx context.Context, c *consensus, ms members, id string) raft.Future {
	applicant := n.network.Peer(id).State()
	if !applicant.Up || !applicant.Joining || applicant.Level < n.store.Level() {
		return nil
	}
	twins := n.states(ms.named(applicant.Name))
	for _, twin := range twins {
		if twin.Up {
			n.log.Complain(id, "cannot admit a node while a member of its name answers; give it another --node-name", "name", applicant.Name)
		}
		if !twin.silent() {
			return nil
		}
	}
	if len(ms)-len(twins) >= maxMembers {
		n.log.Complain(id, "cannot admit a node, because the cluster is full; remove a member", "name", applicant.Name, "limit", maxMembers)
		return nil
	}
	label := codec.MemberLabel{ID: id, Name: applicant.Name, Replica: applicant.Replica}
	// What was last heard may date from before it joined and was removed.
	if now := n.pollAll(ctx, members{{MemberLabel: label}})[0]; !now.Up || !now.Joining {
		return nil
	}
	n.log.Info("admitting a node", "member", applicant.Name)
	return c.AddNonvoter(raft.ServerID(id), raft.ServerAddress(label.String()), 0, changeTimeout)
}

// raiseLevel moves the cluster to the highest format that every member says it
// supports. A member that does not answer holds it back.
func (n *Node) raiseLevel(ctx context.Context, states []memberState) error {
	level := uint32(codec.Level)
	for _, s := range states {
		if !s.Up {
			return nil
		}
		level = min(level, s.Level)
	}
	if level <= n.store.Level() {
		return nil
	}
	n.log.Info("raising the format level", "level", level)
	_, err := n.Propose(ctx, &codec.RaiseLevel{Level: level})
	return err
}
