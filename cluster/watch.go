package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/linkraft/linkraft/cluster/internal/disk"
	"github.com/linkraft/linkraft/cluster/internal/notify"
	"github.com/linkraft/linkraft/cluster/internal/peer"
	"github.com/linkraft/linkraft/codec"
)

const watchEvery = 200 * time.Millisecond

// memberState is a member with what was last heard from it.
type memberState struct {
	member member
	peer.State
}

// states returns what is known of each of ms, without asking.
func (n *Node) states(ms members) []memberState {
	states := make([]memberState, len(ms))
	for i, m := range ms {
		if m.ID == n.id {
			states[i] = memberState{m, peer.State{NodeStatus: n.report(n.id), Up: true, Addr: n.network.Addr(), AskedAt: time.Now()}}
		} else {
			states[i] = memberState{m, n.network.Peer(m.ID).State()}
		}
	}
	return states
}

// watch keeps the node's picture of its surroundings current. It writes nothing
// to disk, so it goes on when the disk does not.
func (n *Node) watch() {
	reachable := map[string]bool{}
	for {
		news := n.gossip.Changed.Next()
		n.measureDisk()
		n.gossip.Announce(n.announcement())
		n.heedGossip()

		ms := n.members()
		n.network.Keep(slices.Concat(ms.ids(), n.invitees(), n.grants.recentMembers(), []string{n.reigns.current().leader}))
		peers := n.states(ms.without(n.id))
		n.reviewBelonging(peers)
		reachable = n.logReachability(reachable, peers)

		select {
		case err := <-n.store.Damaged():
			n.fail(err)
		default:
		}
		if !notify.Wait(n.ctx, news, watchEvery) {
			return
		}
	}
}

func (n *Node) measureDisk() {
	if free, err := disk.Free(n.dir.path); err == nil {
		n.diskFree.Store(free)
	}
	if n.diskLow() {
		n.log.Complain("", "the disk is nearly full", "free_bytes", n.diskFree.Load(), "min_free_bytes", n.cfg.MinFreeBytes)
	}
}

func (n *Node) diskLow() bool { return n.diskFree.Load() < n.cfg.MinFreeBytes }

// heedGossip looks for nodes that this one cannot work with.
func (n *Node) heedGossip() {
	own := n.identity().Cluster
	for _, other := range n.gossip.Others() {
		if own != "" && other.Cluster != "" && other.Cluster != own {
			n.log.Complain(other.ID, "refused a node of another cluster; correct --join, or empty the data directory of the one that is to move",
				"peer", other.Name, "address", other.PeerAddr, "its_cluster", other.Cluster, "cluster", own)
		} else if other.Level > codec.Level {
			n.fail(fmt.Errorf("the cluster is at format level %d and this release supports %d; run a newer release of linkraft", other.Level, codec.Level))
		}
	}
}

func (n *Node) logReachability(was map[string]bool, peers []memberState) map[string]bool {
	now := map[string]bool{}
	for _, p := range peers {
		up, known := was[p.member.ID]
		switch {
		case !known && !p.Up:
			continue // still starting
		case known && up && !p.Up && !p.Leaving:
			n.log.Warn("a member does not answer", "peer", p.member.Name)
		case known && !up && p.Up:
			n.log.Info("a member is back", "peer", p.member.Name)
		}
		now[p.member.ID] = p.Up
	}
	return now
}

// lonely reports whether gossip should look harder for the others.
func (n *Node) lonely() bool { return !n.HasState() || n.hasSilentPeer() }

func (n *Node) hasSilentPeer() bool {
	return slices.ContainsFunc(n.states(n.members()), func(s memberState) bool { return !s.Up })
}
