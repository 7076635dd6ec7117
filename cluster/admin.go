package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/linkraft/linkraft/codec"
)

// Transfer moves the leadership to the member called name, or to any other
// voter that is ready if name is empty.
func (n *Node) Transfer(ctx context.Context, name string) error {
	var q codec.Question
	if name != "" {
		m, err := n.memberNamed(ctx, name)
		if err != nil {
			return err
		}
		q.Node = m.ID
	}
	// The call ends with the reign, and its repetition finds the work done.
	_, err := n.askLeader(ctx, codec.MethodTransfer, func(leader string) ([]byte, error) {
		if q.From == "" {
			q.From = leader
		}
		return codec.EncodeQuestion(q), nil
	})
	return err
}

func (n *Node) serveTransfer(ctx context.Context, c *consensus, from, to string) error {
	if !n.IsLeader() {
		return errNotLeader
	}
	if to == n.id || to == "" && from != n.id {
		return nil
	}
	candidates := c.members().where(func(m member) bool { return to == "" || m.ID == to })
	err := n.abdicate(ctx, c, candidates)
	switch {
	case errors.Is(err, errNoHeir) && to != "":
		return verdictRefused("only a voter that is ready and has free disk space can lead")
	case errors.Is(err, errNoHeir):
		return verdictRefused(err.Error())
	}
	return errNotLeader
}

// Remove takes the member called name out of the cluster, unless the voters
// that work would then be no majority.
func (n *Node) Remove(ctx context.Context, name string) error {
	m, err := n.memberNamed(ctx, name)
	if err == nil {
		_, err = n.askLeader(ctx, codec.MethodRemove, question(codec.Question{Node: m.ID}))
	}
	return err
}

func (n *Node) serveRemove(ctx context.Context, c *consensus, id string) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	if !n.IsLeader() {
		return errNotLeader
	}
	ms := c.members()
	m, _ := ms.find(id)
	switch {
	case m.voter && len(ms.voters()) == 1:
		return verdictRefused(fmt.Sprintf("%s is the only voter, and a cluster needs one", m.Name))
	case m.voter && !n.survivesWithout(ctx, ms, id):
		return verdictRefused(fmt.Sprintf("without %s the voters that are ready would be no majority; "+
			"first bring back or remove those that are down", m.Name))
	case id == n.id: // its successor removes it
		return errors.Join(errNotLeader, n.abdicate(ctx, c, ms))
	}
	// For a repeated call this changes nothing, but shows that the first committed.
	if err := await(ctx, c.RemoveServer(raft.ServerID(id), 0, changeTimeout)); err != nil {
		return err
	}
	n.log.Info("removed a member", "member", m.Name)
	return nil
}

// memberNamed returns the older one while a node is replacing its namesake.
func (n *Node) memberNamed(ctx context.Context, name string) (member, error) {
	if err := n.Fence(ctx); err != nil {
		return member{}, err
	}
	if named := n.members().named(name); len(named) > 0 {
		return named[0], nil
	}
	return member{}, &explained{ErrNoSuchMember, "the cluster has no member of that name"}
}
