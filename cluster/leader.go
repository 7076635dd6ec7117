package cluster

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/linkraft/linkraft/cluster/internal/notify"
	"github.com/linkraft/linkraft/codec"
)

const (
	retryMin = 2 * time.Millisecond
	retryMax = 50 * time.Millisecond
)

// reign is a stretch of time in which this node takes one node to be the leader.
type reign struct {
	leader string          // empty while there is none
	ctx    context.Context // ends with the reign
	end    context.CancelFunc
}

type reigns struct {
	mu     sync.Mutex // held to begin one
	latest atomic.Pointer[reign]
}

func (r *reigns) current() *reign { return r.latest.Load() }

func (r *reigns) begin(leader string) {
	next := &reign{leader: leader}
	next.ctx, next.end = context.WithCancel(context.Background())
	if last := r.latest.Swap(next); last != nil {
		last.end()
	}
}

// within returns a context that ends with ctx or with the reign.
func (r *reign) within(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(r.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

// followLeader keeps n.reigns in step with Raft.
func (n *Node) followLeader(c *consensus) {
	update := func() {
		n.reigns.mu.Lock()
		defer n.reigns.mu.Unlock()
		_, id := c.LeaderWithID()
		if leader := string(id); leader != n.reigns.current().leader {
			n.reigns.begin(leader)
			if leader != "" {
				n.metrics.leaderChanges.Inc()
				n.log.Info("new leader", "leader", cmp.Or(n.LeaderName(), n.gossipedName(leader), leader), "term", c.CurrentTerm())
			}
		}
	}
	// The filter runs in Raft's own goroutine, so no change is dropped or late.
	c.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if _, ok := o.Data.(raft.LeaderObservation); ok {
			update()
		}
		return false
	}))
	update()
}

// IsLeader reports whether this node takes itself to be the leader. It is a
// hint for work that one node should do, and proves nothing.
func (n *Node) IsLeader() bool {
	c := n.consensus.Load()
	return c != nil && c.State() == raft.Leader && n.guard.Fault() == nil
}

// LeaderName is empty while no leader is known.
func (n *Node) LeaderName() string {
	m, _ := n.members().find(n.reigns.current().leader)
	return m.Name
}

// gossipedName names a node to one that has no membership yet.
func (n *Node) gossipedName(id string) string {
	if id == n.id {
		return n.Name()
	}
	for _, other := range n.gossip.Others() {
		if other.ID == id {
			return other.Name
		}
	}
	return ""
}

// leaderTerm returns the term in which this node leads.
func (n *Node) leaderTerm(c *consensus) (uint64, error) {
	// A leader's term changes only after it has stepped down.
	term := c.CurrentTerm()
	if !n.IsLeader() || c.CurrentTerm() != term {
		return 0, errNotLeader
	}
	return term, nil
}

// askLeader makes a call of whoever leads, and repeats it until there is an
// answer or ctx ends. A call to a leader that is replaced meanwhile is given up
// at once, so every call must be safe to send twice. body runs before each try.
func (n *Node) askLeader(ctx context.Context, method codec.Method, body func(leader string) ([]byte, error)) ([]byte, error) {
	for pause := retryMin; ; pause = min(2*pause, retryMax) {
		r := n.reigns.current()
		if r.leader != "" {
			reply, err := n.tryLeader(ctx, r, method, body)
			if err == nil {
				return reply, nil
			} else if final := finalError(err); final != nil {
				return nil, final
			}
		}
		if !notify.Wait(ctx, r.ctx.Done(), pause) || n.ctx.Err() != nil {
			return nil, n.noAnswer()
		}
	}
}

func (n *Node) tryLeader(ctx context.Context, r *reign, method codec.Method, body func(string) ([]byte, error)) ([]byte, error) {
	request, err := body(r.leader)
	if err != nil {
		return nil, err
	}
	ctx, cancel := r.within(ctx)
	defer cancel()
	return n.call(ctx, r.leader, method, request)
}

// question is a body for askLeader that is the same in every try.
func question(q codec.Question) func(string) ([]byte, error) {
	return func(string) ([]byte, error) { return codec.EncodeQuestion(q), nil }
}

// noAnswer says as well as it can why the leader did not answer.
func (n *Node) noAnswer() error {
	if n.ctx.Err() != nil {
		return unavailable("this node is stopping")
	}
	if why := n.notReady(); why != nil {
		return unavailable(why.Detail)
	}
	if n.reigns.current().leader == "" {
		return unavailable(noLeaderDetail)
	}
	return unavailable("the leader did not answer in time")
}

// gather calls ask for each of ms at once, and hands the answers to take as
// they come, until take returns true. It reports whether it did.
func gather[T any](ctx context.Context, ms members, ask func(context.Context, member) T, take func(T) bool) bool {
	var askers sync.WaitGroup
	defer askers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan T, len(ms))
	for _, m := range ms {
		askers.Go(func() { answers <- ask(ctx, m) })
	}
	for range ms {
		if take(<-answers) {
			return true
		}
	}
	return false
}

// poll asks a member for its status now.
func (n *Node) poll(ctx context.Context, m member) memberState {
	if m.ID == n.id {
		return n.states(members{m})[0]
	}
	return memberState{m, n.network.Peer(m.ID).Poll(ctx)}
}

// pollAll returns the present status of each of ms, in their order.
func (n *Node) pollAll(ctx context.Context, ms members) []memberState {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	states := make([]memberState, len(ms))
	var askers sync.WaitGroup
	for i, m := range ms {
		askers.Go(func() { states[i] = n.poll(ctx, m) })
	}
	askers.Wait()
	return states
}

const pollTimeout = time.Second
