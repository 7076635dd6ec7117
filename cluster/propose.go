package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/linkraft/linkraft/cluster/internal/peer"
	"github.com/linkraft/linkraft/codec"
)

// Propose commits op and returns its result. It forwards op to the leader, and
// again to the next one, until ctx ends: the command carries an id, and the state
// machine repeats its first result for a duplicate. The local file may not hold
// the write yet when Propose returns.
func (n *Node) Propose(ctx context.Context, op codec.Op) (codec.Result, error) {
	defer n.metrics.proposeSeconds.UpdateDuration(time.Now())
	return n.propose(ctx, codec.MethodPropose, op)
}

// ProposeBulk is Propose for work that nobody waits for. Such commands commit
// one at a time, and yield to the others.
func (n *Node) ProposeBulk(ctx context.Context, op codec.Op) (codec.Result, error) {
	return n.propose(ctx, codec.MethodProposeBulk, op)
}

func (n *Node) propose(ctx context.Context, method codec.Method, op codec.Op) (result codec.Result, err error) {
	defer func() {
		if err != nil {
			n.metrics.proposalsFailed.Inc()
		}
	}()
	if method == codec.MethodPropose {
		select {
		case n.proposals.entered <- struct{}{}:
			defer func() { <-n.proposals.entered }()
		default:
			return result, unavailable("this node has too many writes in progress")
		}
	}
	var command []byte
	reply, err := n.askLeader(ctx, method, func(leader string) (_ []byte, err error) {
		if command == nil {
			command, err = n.commandFor(leader, op)
		}
		return command, err
	})
	if err != nil {
		return result, err
	}
	if result, err = codec.DecodeResult(reply); err == nil && result.Stale {
		err = unavailable("the write was held up for too long to tell whether it had happened")
	}
	return result, err
}

// commandFor dates op by the leader's position, since this node may be so far
// behind that its own would make the command look too old.
func (n *Node) commandFor(leader string, op codec.Op) ([]byte, error) {
	command := codec.Command{Since: n.store.Position().Index, Op: op}
	if leader != n.id {
		state := n.network.Peer(leader).State()
		if !state.Up {
			return nil, peer.ErrDown
		}
		command.Since = max(command.Since, state.Applied)
	}
	rand.Read(command.ID[:])
	encoded := codec.EncodeCommand(command)
	if len(encoded) > codec.MaxCommandBytes {
		return nil, verdictRefused(fmt.Sprintf("a command of %d bytes is over the limit of %d", len(encoded), codec.MaxCommandBytes))
	}
	return encoded, nil
}
