// Package cluster makes a node a member: it keeps the state file equal on all
// nodes with Raft, and hides from its callers who the leader is. It knows no
// rule about links. It is a part of the program, not an API for others.
//
// Callers have three tools:
//
//   - Propose commits a write, from any node and through a change of leader.
//   - Fence brings the local file up to date, so that a read is linearizable.
//   - Settle waits until no ready node lacks a write.
//
// The reasoning behind each stands in propose.go, fence.go and lease.go.
// formation.go and roster.go say how nodes become members, failover.go how a
// leader is replaced in milliseconds, and snapshots.go how a peer catches up.
package cluster
