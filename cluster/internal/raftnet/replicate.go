package raftnet

import (
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/linkraft/linkraft/cluster/internal/notify"
)

const (
	// maxAppendBytes bounds a call, and so a follower's transactions. Raft's own
	// limit counts entries, whatever their size.
	maxAppendBytes = 2 << 20
	// idleAppendEvery is how often a follower hears what it already knows.
	idleAppendEvery = 200 * time.Millisecond
	retryEvery      = 50 * time.Millisecond
	// followingFor is how long after its last answer the log is held for a peer.
	followingFor = 5 * time.Second
)

// follower is what a peer has confirmed.
type follower struct {
	term, match, commit uint64
	at                  time.Time
	installing          bool
}

func (t *Transport) follower(id raft.ServerID) follower {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.followers[id]
}

func (t *Transport) setFollower(id raft.ServerID, f follower) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.followers[id] = f
}

// Needed returns the oldest entry that a peer which is catching up still needs.
// Were it trimmed during a long snapshot, the snapshot would start again.
func (t *Transport) Needed() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	needed := uint64(math.MaxUint64)
	for id, f := range t.followers {
		if f.installing || time.Since(f.at) < followingFor {
			needed = min(needed, f.match)
		} else {
			delete(t.followers, id)
		}
	}
	return needed
}

// AppendEntries holds a call to a peer that is down until the peer answers.
// Were each failure reported, Raft would back off for up to ten seconds.
func (t *Transport) AppendEntries(id raft.ServerID, _ raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	call := func(to raft.ServerAddress) error { return t.NetworkTransport.AppendEntries(id, to, req, resp) }
	if heartbeat := req.PrevLogEntry == 0 && len(req.Entries) == 0; heartbeat {
		return t.send(id, call)
	}
	if !t.Doubts(id) && t.outdatedWhileIdle(id, req) {
		*resp = raft.AppendEntriesResponse{Term: req.Term, Success: true}
		return nil
	}
	req.Entries = fitting(req.Entries)
	sent := follower{term: req.Term, match: req.PrevLogEntry + uint64(len(req.Entries)), commit: req.LeaderCommitIndex}
	// A follower commits up to its own last entry, which may be a stale one that
	// this call does not reach.
	req.LeaderCommitIndex = min(req.LeaderCommitIndex, sent.match)
	for {
		changed := t.cfg.Network.Changed.Next()
		err := t.send(id, call)
		if err == nil && resp.Success {
			sent.at = time.Now()
			t.setFollower(id, sent)
			t.noteProof(id)
		}
		if err == nil || !notify.Wait(t.ctx, changed, retryEvery) || !t.leads(id, req.Term) {
			return err
		}
	}
}

func fitting(entries []*raft.Log) []*raft.Log {
	bytes := 0
	for i, entry := range entries {
		if bytes += len(entry.Data); bytes > maxAppendBytes && i > 0 {
			return entries[:i]
		}
	}
	return entries
}

// outdatedWhileIdle holds a call that would tell the peer nothing new, and
// reports whether there is news by now, so that Raft had better make another.
//
// Raft announces commits by polling, which is either slow or wasteful. With its
// interval at the minimum and the idle calls held here, a follower hears of a
// commit within two milliseconds, and an idle cluster is quiet.
func (t *Transport) outdatedWhileIdle(id raft.ServerID, req *raft.AppendEntriesRequest) bool {
	r, f := t.raft.Load(), t.follower(id)
	if r == nil || len(req.Entries) > 0 || f.term != req.Term || f.match != req.PrevLogEntry || f.commit != req.LeaderCommitIndex {
		return false
	}
	for stirred := false; time.Since(f.at) < idleAppendEvery; {
		progress := t.cfg.Progress.Next()
		// The log grows a moment before Raft says so, hence any stir counts.
		if stirred || r.CommitIndex() > req.LeaderCommitIndex || r.LastIndex() > req.PrevLogEntry {
			return true
		}
		if !notify.Wait(t.ctx, progress, idleAppendEvery-time.Since(f.at)) {
			break
		}
		stirred = time.Since(f.at) < idleAppendEvery
	}
	return false
}

// leads reports whether this node still leads in term, and id is still a member.
func (t *Transport) leads(id raft.ServerID, term uint64) bool {
	r := t.raft.Load()
	return r != nil && r.State() == raft.Leader && r.CurrentTerm() == term &&
		slices.ContainsFunc(r.GetConfiguration().Configuration().Servers, func(s raft.Server) bool { return s.ID == id })
}

// InstallSnapshot keeps the log for the peer while the snapshot travels. After
// a failure it waits until another try makes sense, so that Raft's back-off
// stays short and no read transaction stays open meanwhile.
func (t *Transport) InstallSnapshot(id raft.ServerID, _ raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	p := t.cfg.Network.Peer(string(id))
	hasRoom := func() bool { state := p.State(); return state.Up && state.DiskFree > uint64(req.Size) }
	err := t.cfg.Fault()
	if err == nil && !hasRoom() {
		err = errors.New("the peer is down, or its disk has no room for the snapshot")
	}
	if err == nil {
		t.setFollower(id, follower{match: req.LastLogIndex, installing: true})
		unsent := &io.LimitedReader{R: data, N: req.Size}
		err = t.NetworkTransport.InstallSnapshot(id, raft.ServerAddress(id)+snapshotSuffix, req, resp, unsent)
		t.setFollower(id, follower{match: req.LastLogIndex, at: time.Now()})
		if err != nil && unsent.N == 0 && p.Poll(t.ctx).Up {
			t.cfg.SnapshotRefused()
		}
	}
	if closer, ok := data.(io.Closer); ok && err != nil {
		closer.Close()
	}
	for err != nil && !hasRoom() && t.leads(id, req.Term) && notify.Wait(t.ctx, nil, retryEvery) {
	}
	return err
}
