// Package raftnet carries hashicorp/raft's calls over the peer network. A
// node's Raft address is its id; the network knows where that id is today.
//
// It wraps raft.NetworkTransport, and corrects Raft where the transport is the
// only handle on it: see heartbeat, AppendEntries, InstallSnapshot and elections.go.
package raftnet

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/linkraft/linkraft/cluster/internal/notify"
	"github.com/linkraft/linkraft/cluster/internal/peer"
)

const (
	pooledConns = 3
	// snapshotSuffix marks the address of a connection that carries a snapshot.
	snapshotSuffix = "#snapshot"
)

// Config connects a transport to its node.
type Config struct {
	ID      string
	Network *peer.Network
	Logger  hclog.Logger
	// ElectionTimeout is Raft's.
	ElectionTimeout time.Duration
	// Fault is non-nil while the node must stay out of Raft.
	Fault func() error
	// Leaving is true once the node declines to lead.
	Leaving func() bool
	// Progress fires when the log grows or entries commit.
	Progress *notify.Signal
	// SnapshotRefused is called when a peer turned down a whole snapshot.
	SnapshotRefused func()
}

// Transport is a raft.Transport with pre-vote.
type Transport struct {
	*raft.NetworkTransport
	cfg   Config
	ctx   context.Context
	raft  atomic.Pointer[raft.Raft]
	inbox chan raft.RPC

	mu        sync.Mutex
	followers map[raft.ServerID]follower
	// unproven counts the calls that a peer must confirm before it may be an heir again.
	unproven map[raft.ServerID]int
}

// New returns a transport that works until ctx ends. Call Run.
func New(ctx context.Context, cfg Config) *Transport {
	t := &Transport{cfg: cfg, ctx: ctx, inbox: make(chan raft.RPC, 1),
		followers: map[raft.ServerID]follower{}, unproven: map[raft.ServerID]int{}}
	t.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: streams{t}, Logger: cfg.Logger, MaxPool: pooledConns, MsgpackUseNewTimeFormat: true,
		MaxRPCsInFlight: 1, // pipelining can wedge after a follower's disk stalls
	})
	return t
}

// Run hands incoming calls to r until the transport's context ends.
func (t *Transport) Run(r *raft.Raft) {
	t.raft.Store(r)
	for {
		select {
		case rpc := <-t.NetworkTransport.Consumer():
			vouchForCandidate(r, rpc)
			t.deliver(rpc)
		case <-t.ctx.Done():
			t.Close()
			return
		}
	}
}

// Consumer is read by Raft's main loop.
func (t *Transport) Consumer() <-chan raft.RPC { return t.inbox }

func (t *Transport) deliver(rpc raft.RPC) {
	err := t.cfg.Fault()
	if _, elect := rpc.Command.(*raft.TimeoutNowRequest); elect && t.cfg.Leaving() {
		err = errors.New("this node is stopping")
	}
	if err == nil {
		select {
		case t.inbox <- rpc:
			return
		case <-t.ctx.Done():
			err = raft.ErrTransportShutdown
		}
	}
	rpc.Respond(nil, err)
}

// Campaign starts an election at once, as if the leader had asked for it.
func (t *Transport) Campaign() {
	header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}
	t.deliver(raft.RPC{Command: &raft.TimeoutNowRequest{RPCHeader: header}, RespChan: make(chan raft.RPCResponse, 1)})
}

// SetHeartbeatHandler declines Raft's handler and installs heartbeat.
func (t *Transport) SetHeartbeatHandler(func(raft.RPC)) {
	t.NetworkTransport.SetHeartbeatHandler(t.heartbeat)
}

// heartbeat answers the leader without waiting for a main loop that may be
// syncing. Raft's own handler does that by changing the term and state beside
// the main loop, where a deposed leader can append an entry under its
// successor's term. Here every change stays in the main loop, and only the
// answer, which no promise relies on, goes ahead.
func (t *Transport) heartbeat(rpc raft.RPC) {
	beat := rpc.Command.(*raft.AppendEntriesRequest)
	if r := t.raft.Load(); r == nil || r.CurrentTerm() != beat.Term || t.cfg.Fault() != nil {
		t.deliver(rpc)
		return
	}
	select {
	case t.inbox <- raft.RPC{Command: beat, RespChan: make(chan raft.RPCResponse, 1)}:
	default:
	}
	rpc.Respond(&raft.AppendEntriesResponse{Term: beat.Term, Success: true}, nil)
}

// send makes one call. The pool may hold connections that were closed when the
// session broke; each fails at once, and the next is tried.
func (t *Transport) send(id raft.ServerID, call func(raft.ServerAddress) error) error {
	if err := t.cfg.Fault(); err != nil {
		return err
	}
	began := time.Now()
	for tries := 0; ; tries++ {
		err := call(raft.ServerAddress(id))
		if err == nil || tries == pooledConns || errors.Is(err, peer.ErrDown) || time.Since(began) > time.Second {
			return err
		}
	}
}

// RequestVote implements raft.Transport.
func (t *Transport) RequestVote(id raft.ServerID, _ raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	return t.send(id, func(to raft.ServerAddress) error { return t.NetworkTransport.RequestVote(id, to, req, resp) })
}

// RequestPreVote implements raft.WithPreVote.
func (t *Transport) RequestPreVote(id raft.ServerID, _ raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	return t.send(id, func(to raft.ServerAddress) error { return t.NetworkTransport.RequestPreVote(id, to, req, resp) })
}

// streams is the peer network as a raft.StreamLayer.
type streams struct{ t *Transport }

func (s streams) Accept() (net.Conn, error) {
	select {
	case c := <-s.t.cfg.Network.Streams():
		return c, nil
	case <-s.t.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s streams) Dial(address raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	id, snapshot := strings.CutSuffix(string(address), snapshotSuffix)
	if snapshot {
		return s.t.cfg.Network.Peer(id).DialSnapshot(s.t.ctx)
	}
	return s.t.cfg.Network.Peer(id).DialRaft(s.t.ctx)
}

func (s streams) Addr() net.Addr { return nodeAddr(s.t.cfg.ID) }
func (s streams) Close() error   { return nil }

type nodeAddr string

func (nodeAddr) Network() string  { return "linkraft" }
func (a nodeAddr) String() string { return string(a) }
