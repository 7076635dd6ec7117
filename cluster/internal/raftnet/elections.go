package raftnet

import (
	"errors"
	"time"

	"github.com/hashicorp/raft"
)

// vouchForCandidate has a request for a vote judged by its term and log alone.
//
// Raft refuses a candidate that is no voter in the local membership. But that may
// be out of date, and the candidate the only one with the whole log: then a quorum
// runs and never elects. Raft looks at the id for that check only, and records the
// vote under the address. A node that was removed lacks the entry that says so,
// and loses by its log.
func vouchForCandidate(r *raft.Raft, rpc raft.RPC) {
	var header *raft.RPCHeader
	switch request := rpc.Command.(type) {
	case *raft.RequestPreVoteRequest:
		header = &request.RPCHeader
	case *raft.RequestVoteRequest:
		if request.LeadershipTransfer { // it has passed no pre-vote
			return
		}
		header = &request.RPCHeader
	default:
		return
	}
	for _, server := range r.GetConfiguration().Configuration().Servers {
		if server.Suffrage == raft.Voter {
			header.ID = []byte(server.ID)
		}
	}
}

// Raft refuses writes during a hand-over, and its timeout does not end one that is
// stuck in TimeoutNow, or in waking the heir's replication. The second happens when
// an earlier hand-over has left its own wake-up unread, and may last for ever.
//
// Between any two calls, replication reads that wake-up with a chance of one in
// three or better. So after a failure an heir must confirm this many calls.
const proofCalls = 32

// TimeoutNow gives up on a peer that does not answer within an election timeout.
func (t *Transport) TimeoutNow(id raft.ServerID, _ raft.ServerAddress, req *raft.TimeoutNowRequest, _ *raft.TimeoutNowResponse) error {
	done := make(chan error, 1)
	go func() { // ends with its connection at the latest
		done <- t.send(id, func(to raft.ServerAddress) error {
			return t.NetworkTransport.TimeoutNow(id, to, req, &raft.TimeoutNowResponse{})
		})
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(t.cfg.ElectionTimeout):
		return errors.New("the heir does not answer")
	}
}

// Doubt notes that a hand-over to id has failed.
func (t *Transport) Doubt(id raft.ServerID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unproven[id] = proofCalls
}

// Doubts reports whether id has yet to show, after Doubt, that it follows the log.
func (t *Transport) Doubts(id raft.ServerID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.unproven[id] > 0
}

func (t *Transport) noteProof(id raft.ServerID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.unproven[id] > 1 {
		t.unproven[id]--
	} else {
		delete(t.unproven, id)
	}
}
