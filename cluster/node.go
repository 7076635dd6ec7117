package cluster

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/linkraft/linkraft/cluster/internal/disk"
	"github.com/linkraft/linkraft/cluster/internal/gossip"
	"github.com/linkraft/linkraft/cluster/internal/notify"
	"github.com/linkraft/linkraft/cluster/internal/peer"
	"github.com/linkraft/linkraft/cluster/internal/quiet"
	"github.com/linkraft/linkraft/codec"
	"github.com/linkraft/linkraft/fsm"
)

const (
	// diskPatience is how long one write may take before the node leaves Raft.
	diskPatience = 2 * time.Second
	closeTimeout = 10 * time.Second
)

// Node is this process's part in a cluster.
type Node struct {
	cfg     Config
	id      string
	log     *quiet.Logger
	metrics *nodeMetrics

	dir     *dataDir
	guard   *disk.Guard
	store   *fsm.Store
	network *peer.Network
	gossip  *gossip.Pool

	belonging belonging
	// consensus is nil until the node belongs to a cluster and its log is open.
	consensus atomic.Pointer[consensus]
	// progress fires when the log grows or entries commit.
	progress  notify.Signal
	reigns    reigns
	proposals *proposals
	fences    fences
	grants    grants
	// changing lets one change of members or leader run at a time.
	changing sync.Mutex
	invited  atomic.Pointer[[]string] // the applicants that this node, as leader, talks to

	diskFree atomic.Uint64
	leaving  atomic.Bool
	failed   chan error

	ctx   context.Context // ends at Close
	stop  context.CancelFunc
	wg    sync.WaitGroup
	close func() error
}

// Start opens the data directory and the listeners. It does not wait for a
// leader, or for any other node.
func Start(cfg Config) (*Node, error) {
	cfg = cfg.withDefaults()
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	dir, err := makeDataDir(cfg.DataDir)
	if err != nil {
		return nil, err
	}
	n := &Node{cfg: cfg, dir: dir, log: quiet.New(cfg.Logger), failed: make(chan error, 1), proposals: newProposals(cfg.Replica)}
	n.ctx, n.stop = context.WithCancel(context.Background())
	n.close = sync.OnceValue(n.shutDown)
	n.guard = disk.NewGuard(n.ctx, n.log, max(diskPatience, 4*cfg.ElectionTimeout))
	n.fences.wanted = make(chan struct{}, 1)
	n.reigns.begin("")
	if err := n.open(); err != nil {
		n.close()
		return nil, dir.withCure(err)
	}
	return n, nil
}

func (n *Node) open() error {
	identity, err := n.dir.readIdentity()
	if errors.Is(err, fs.ErrNotExist) {
		identity = codec.Identity{Node: newID()}
		err = n.dir.saveIdentity(identity)
	}
	if err != nil {
		return err
	}
	n.id = identity.Node
	n.belonging.identity.Store(&identity)
	os.Remove(n.dir.file(incomingFile))
	if n.store, err = fsm.Open(n.dir.file(stateFile)); err != nil {
		return err
	}
	n.grants.skipTo(n.store.Position().MembershipIndex)
	n.noteMembership()
	n.measureDisk()
	if err := n.listen(); err != nil {
		return err
	}
	// A full disk must not keep the node from redirecting: run tries again.
	log, err := n.openLog()
	if err != nil && !disk.IsFull(err) {
		return err
	}
	n.metrics = newNodeMetrics(n)
	n.network.Serve()
	n.wg.Go(func() { n.run(log) })
	n.wg.Go(n.watch)
	for _, seed := range n.cfg.Join {
		n.wg.Go(func() { n.gossip.Seek(n.ctx, seed, n.lonely) })
	}
	return nil
}

func (n *Node) listen() (err error) {
	n.network, err = peer.Listen(peer.Config{
		ID: n.id, Addr: n.cfg.PeerAddr, AdvertiseHost: n.cfg.AdvertiseHost, Secrets: n.cfg.Secrets, Host: host{n}, Log: n.log,
	})
	if err != nil {
		return err
	}
	n.gossip, err = gossip.Open(gossip.Config{
		Addr: n.cfg.GossipAddr, AdvertiseHost: n.cfg.AdvertiseHost, Secrets: n.cfg.Secrets, Self: n.announcement(), Log: n.log,
	})
	return err
}

// Store is the local state. It is as fresh as the last Fence.
func (n *Node) Store() *fsm.Store { return n.store }

// Name is the node's label.
func (n *Node) Name() string { return n.cfg.Name }

// PeerAddr is where other nodes connect to this one.
func (n *Node) PeerAddr() string { return n.network.Addr() }

// GossipAddr is what other nodes give to Config.Join.
func (n *Node) GossipAddr() string { return n.gossip.Addr() }

// Failed yields the reason, with its cure, if the node must stop: its data is
// damaged, or its cluster has moved to a newer format.
func (n *Node) Failed() <-chan error { return n.failed }

func (n *Node) fail(err error) {
	select {
	case n.failed <- n.dir.withCure(err):
	default:
	}
}

// Close stops the node. Call HandOver first to spare the others an election.
func (n *Node) Close() error {
	n.awaitPeersClicks()
	return n.close()
}

func (n *Node) shutDown() error {
	n.stop()
	done := make(chan error, 1)
	go func() {
		var err error
		if n.network != nil {
			n.network.Close()
		}
		n.wg.Wait()
		if n.gossip != nil {
			err = n.gossip.Close()
		}
		if n.store != nil {
			err = errors.Join(err, n.store.Close())
		}
		n.dir.unlock()
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(closeTimeout):
		return errors.New("the disk does not respond, so the data files were left open; nothing that was acknowledged is lost")
	}
}

// await waits for one of Raft's futures, which have no deadline. One that is
// still queued when Raft shuts down never ends, and its goroutine is left behind.
func await(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
