package cluster

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/linkraft/linkraft/codec"
)

// An empty node comes to a cluster in one of two ways.
//
// It founds one when it sees exactly Config.Expect empty voters, has never seen
// a node of an older cluster, and all of them announce the same plan. The plan's
// id is a hash of the founders, so a node that died a moment ago, or one that
// sees different company, stops the founding.
//
// Or a member of a cluster connects to it, which members do only for their
// fellow founders and, as leader, for the nodes that they mean to admit. Until
// then the node is bound to nothing: two wiped nodes that wait beside a survivor
// will join whatever cluster the operator recovers from it.

// plan is a cluster that an empty node is ready to found.
type plan struct {
	cluster  string
	founders []byte
}

func planFor(labels []codec.MemberLabel) *plan {
	slices.SortFunc(labels, func(a, b codec.MemberLabel) int { return cmp.Compare(a.ID, b.ID) })
	sum := sha256.New()
	for _, label := range labels {
		fmt.Fprintln(sum, label)
	}
	return &plan{cluster: hex.EncodeToString(sum.Sum(nil)[:8]), founders: encodeVoters(labels...)}
}

// findCluster returns true once the node is bound, or false if it stops first.
func (n *Node) findCluster() bool {
	began, older := time.Now(), false
	for {
		bound, news := n.belonging.bound.Next(), n.gossip.Changed.Next()
		if n.identity().Cluster != "" {
			n.gossip.Announce(n.announcement())
			return true
		}
		waitingFor := n.considerFounding(&older)
		n.gossip.Announce(n.announcement())
		if p := n.belonging.plan.Load(); waitingFor == "" {
			n.write(func() error { return n.bind(p.cluster) })
			continue
		}
		if time.Since(began) > 5*time.Second {
			n.log.Complain(waitingFor, "not in a cluster yet", "waiting_for", waitingFor)
		}
		select {
		case <-bound:
		case <-news:
		case <-time.After(time.Second):
		case <-n.ctx.Done():
			return false
		}
	}
}

// considerFounding updates the node's plan, and says what it waits for, if
// anything. older is set for good once it has seen a node of an older cluster.
func (n *Node) considerFounding(older *bool) (waitingFor string) {
	b := &n.belonging
	labels := []codec.MemberLabel{n.label()}
	if len(n.cfg.Join) == 0 {
		b.plan.Store(planFor(labels))
		return ""
	}
	others := n.gossip.Others()
	for _, other := range others {
		if p := b.plan.Load(); p != nil && other.Cluster == p.cluster {
			return "" // a fellow founder has seen that all agree
		}
		*older = *older || other.Cluster != ""
		if !other.Replica {
			labels = append(labels, codec.MemberLabel{ID: other.ID, Name: other.Name})
		}
	}
	if waitingFor = n.obstacle(labels, *older); waitingFor != "" {
		b.plan.Store(nil)
		return waitingFor
	}
	p := planFor(labels)
	b.plan.Store(p)
	if slices.ContainsFunc(others, func(a codec.Announcement) bool { return !a.Replica && a.Founding != p.cluster }) {
		return "the other empty nodes to agree; all need the same --expect and --join"
	}
	return ""
}

func (n *Node) obstacle(founders []codec.MemberLabel, older bool) string {
	switch {
	case older:
		return "the leader of the existing cluster to admit this node; it needs a quorum, --join, and no live member of this name"
	case n.cfg.Expect == 0 || n.cfg.Replica:
		return "a cluster at the --join addresses; to form a new one, start its first nodes with --expect"
	case len(founders) != n.cfg.Expect:
		return fmt.Sprintf("exactly %d empty voters, as --expect says; there are %d", n.cfg.Expect, len(founders))
	}
	names := map[string]bool{}
	for _, founder := range founders {
		if names[founder.Name] {
			return "each node to have a --node-name of its own; two are called " + founder.Name
		}
		names[founder.Name] = true
	}
	return ""
}

// bind ties an empty node to a cluster for good.
func (n *Node) bind(cluster string) error {
	return n.changeIdentity(func(id *codec.Identity) {
		if id.Cluster != "" {
			return
		}
		id.Cluster = cluster
		if p := n.belonging.plan.Load(); p != nil && p.cluster == cluster {
			id.Founders = p.founders
		}
	})
}

// welcome decides on a connection from a node of the given cluster.
func (n *Node) welcome(cluster string) error {
	if cluster == "" {
		return errors.New("the caller is in no cluster")
	}
	if n.identity().Cluster == "" && len(n.cfg.Join) > 0 {
		if err := n.bind(cluster); err != nil {
			return err
		}
	}
	if own := n.identity().Cluster; own != cluster {
		return fmt.Errorf("the nodes belong to different clusters, %s and %s", cluster, own)
	}
	return nil
}

func (n *Node) announcement() codec.Announcement {
	a := codec.Announcement{
		ID: n.id, Name: n.cfg.Name, PeerAddr: n.network.Addr(), Replica: n.cfg.Replica,
		Cluster: n.identity().Cluster, Level: n.store.Level(),
	}
	if p := n.belonging.plan.Load(); p != nil && a.Cluster == "" {
		a.Founding = p.cluster
	}
	return a
}
