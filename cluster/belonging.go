package cluster

import (
	"sync"
	"sync/atomic"

	"github.com/linkraft/linkraft/cluster/internal/notify"
	"github.com/linkraft/linkraft/codec"
)

// belonging is how a node stands to its cluster. It moves forward: empty,
// bound to a cluster, admitted, and perhaps removed.
type belonging struct {
	saving   sync.Mutex
	identity atomic.Pointer[codec.Identity] // as it is on disk
	bound    notify.Signal
	plan     atomic.Pointer[plan] // of an empty node
	applied  atomic.Pointer[appliedMembers]
	admitted atomic.Bool
	// removedAt is the index of a membership that has left this node out, or 0.
	removedAt atomic.Uint64
}

// appliedMembers is the last membership that reached the state file.
type appliedMembers struct {
	index   uint64
	members members
}

func (n *Node) identity() codec.Identity { return *n.belonging.identity.Load() }

func (n *Node) changeIdentity(change func(*codec.Identity)) error {
	b := &n.belonging
	b.saving.Lock()
	defer b.saving.Unlock()
	identity := n.identity()
	change(&identity)
	if err := n.dir.saveIdentity(identity); err != nil {
		return err
	}
	b.identity.Store(&identity)
	b.bound.Fire()
	return nil
}

// noteMembership is called whenever the state file may have moved.
func (n *Node) noteMembership() {
	b, position := &n.belonging, n.store.Position()
	if known := b.applied.Load(); known != nil && known.index == position.MembershipIndex {
		return
	}
	applied := &appliedMembers{position.MembershipIndex, decodeMembers(position.Membership)}
	b.applied.Store(applied)
	n.grants.noteMembers(applied.members)
	if applied.members.has(n.id) || n.identity().Admitted {
		b.admitted.Store(true)
	}
}

// reviewBelonging finds out about the node's removal. A removed node may never get
// the entry that removed it, so it also believes a peer whose membership is later
// than its own. A node that was removed before it had any state is admitted again,
// and passes that removal on its way through the log.
func (n *Node) reviewBelonging(peers []memberState) {
	b := &n.belonging
	if !b.admitted.Load() {
		return
	}
	applied, was := b.applied.Load(), b.removedAt.Load()
	at := was
	if !applied.members.has(n.id) {
		at = max(at, applied.index)
	} else if applied.index > at {
		at = 0
	}
	for _, p := range peers {
		if p.Disowns && p.MembershipIndex > applied.index {
			at = max(at, p.MembershipIndex)
		}
	}
	b.removedAt.Store(at)
	if was == 0 && at > 0 {
		n.log.Warn(removedDetail)
	} else if was > 0 && at == 0 {
		n.log.Info("this node was admitted again after its removal, and needs no action")
	}
}

func (n *Node) removed() bool { return n.belonging.removedAt.Load() > 0 }

const removedDetail = "this node was removed from its cluster; stop it, and empty its data directory if it is to join again"

// recordAdmission stores that the node has been a member, so that it is never
// taken for a new one.
func (n *Node) recordAdmission() {
	if n.belonging.admitted.Load() && !n.identity().Admitted {
		n.write(func() error { return n.changeIdentity(func(id *codec.Identity) { id.Admitted = true }) })
	}
}

// HasState reports whether the node has ever held the cluster's state.
func (n *Node) HasState() bool { return n.belonging.admitted.Load() }
