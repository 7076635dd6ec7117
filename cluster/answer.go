package cluster

import (
	"context"
	"fmt"

	"github.com/linkraft/linkraft/codec"
)

// host is the node as the peer network sees it.
type host struct{ n *Node }

func (h host) ClusterID() string                    { return h.n.identity().Cluster }
func (h host) Welcome(cluster string) error         { return h.n.welcome(cluster) }
func (h host) Locate(id string) []string            { return h.n.gossip.Locate(id) }
func (h host) Report(asker string) codec.NodeStatus { return h.n.report(asker) }

// Answer serves a call from the node from, which may be this one.
func (h host) Answer(ctx context.Context, from string, method codec.Method, body []byte) ([]byte, error) {
	n, c := h.n, h.n.consensus.Load()
	if c == nil {
		return nil, errNotLeader
	}
	if method == codec.MethodPropose || method == codec.MethodProposeBulk {
		return n.servePropose(ctx, c, from, body, method == codec.MethodProposeBulk)
	}
	q, err := codec.DecodeQuestion(body)
	if err != nil {
		return nil, verdictRefused(err.Error())
	}
	switch method {
	case codec.MethodFence:
		return n.serveFence(ctx, c, from, q.Term)
	case codec.MethodSettle:
		return nil, n.serveSettle(ctx, c, q.Index)
	case codec.MethodApplied:
		return nil, n.store.WaitApplied(ctx, q.Index)
	case codec.MethodWitness:
		return n.serveWitness(ctx, c, from, q.Node)
	case codec.MethodTransfer:
		return nil, n.serveTransfer(ctx, c, q.From, q.Node)
	case codec.MethodRemove:
		return nil, n.serveRemove(ctx, c, q.Node)
	}
	return nil, verdictRefused(fmt.Sprintf("this release does not know call %d", method))
}

// call asks the node id, once.
func (n *Node) call(ctx context.Context, id string, method codec.Method, body []byte) ([]byte, error) {
	if id == n.id {
		return host{n}.Answer(ctx, n.id, method, body)
	}
	return n.network.Peer(id).Call(ctx, method, body)
}

// report is this node's status. It touches no file, since a hung disk must not
// look like a dead node.
func (n *Node) report(asker string) codec.NodeStatus {
	applied := n.belonging.applied.Load()
	status := codec.NodeStatus{
		Name: n.cfg.Name, Version: n.cfg.Version, Level: codec.Level, Replica: n.cfg.Replica,
		Term: n.term(), Applied: n.store.Position().Index, MembershipIndex: applied.index, Disowns: !applied.members.has(asker),
		Joining: !n.HasState(), CaughtUp: n.fences.leased(), Leaving: n.leaving.Load(),
		DiskLow: n.diskLow(), DiskFree: n.diskFree.Load(), ClickBacklog: n.cfg.ClickBacklog(),
	}
	if err := n.Ready(); err != nil {
		status.NotReady = err.Error()
	}
	return status
}
