package cluster

import (
	"cmp"
	"context"
	"slices"
)

// Status is the cluster as one node sees it.
type Status struct {
	Leader string // its name, or empty
	Term   uint64
	// FailureTolerance is how many more voters can fail with writes going on.
	FailureTolerance int
	Level            uint32 // the format level
	Members          []Member
	// Removed says that this node no longer belongs, so that the rest may be out of date.
	Removed bool
}

// Member is one member in a Status. Of one that is unreachable, the figures are
// the last that were heard, if any.
type Member struct {
	ID, Name     string
	Role         string // leader, follower, replica or joining
	Status       string // ready, not-ready or unreachable
	Detail       string // why it is not ready
	Version      string
	Address      string
	AppliedIndex uint64
	DiskFree     uint64
	DiskLow      bool // under its own Config.MinFreeBytes
}

// Status asks every member how it is. It needs no quorum.
func (n *Node) Status(ctx context.Context) Status {
	ms := n.members()
	if len(ms) == 0 {
		ms = members{{MemberLabel: n.label()}}
	}
	states := n.pollAll(ctx, ms)
	leader := n.reigns.current().leader
	status := Status{
		Leader: n.LeaderName(), Term: n.term(), Level: n.store.Level(),
		FailureTolerance: failureTolerance(ms, states), Removed: n.removed(),
	}
	for _, s := range states {
		m := Member{
			ID: s.member.ID, Name: s.member.Name, Role: s.member.role(leader), Status: "ready",
			Version: s.Version, Address: s.Addr, AppliedIndex: s.Applied, DiskFree: s.DiskFree, DiskLow: s.DiskLow,
		}
		if !s.Up {
			m.Status = "unreachable"
		} else if s.NotReady != "" {
			m.Status, m.Detail = "not-ready", s.NotReady
		}
		status.Members = append(status.Members, m)
	}
	slices.SortStableFunc(status.Members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return status
}

func failureTolerance(ms members, states []memberState) int {
	ready := 0
	for _, s := range states {
		if s.member.voter && s.Up && s.NotReady == "" {
			ready++
		}
	}
	return max(0, ready-ms.quorum())
}

// Role is leader, follower, replica or joining.
func (n *Node) Role() string {
	m, found := n.members().find(n.id)
	if !found {
		return "joining"
	}
	return m.role(n.reigns.current().leader)
}

func (m member) role(leader string) string {
	switch {
	case m.ID == leader:
		return "leader"
	case m.voter:
		return "follower"
	case m.Replica:
		return "replica"
	}
	return "joining"
}

func (n *Node) term() uint64 {
	if c := n.consensus.Load(); c != nil {
		return c.CurrentTerm()
	}
	return 0
}
