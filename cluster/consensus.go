package cluster

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/linkraft/linkraft/cluster/internal/disk"
	"github.com/linkraft/linkraft/cluster/internal/notify"
	"github.com/linkraft/linkraft/cluster/internal/raftlog"
	"github.com/linkraft/linkraft/cluster/internal/raftnet"
	"github.com/linkraft/linkraft/codec"
	"github.com/linkraft/linkraft/fsm"
)

const trimEvery = 500 * time.Millisecond

// consensus is a running Raft with its log and transport.
type consensus struct {
	*raft.Raft
	log       *raftlog.Log
	transport *raftnet.Transport
	// handing lets a hand-over see how the one before it ended.
	handing sync.Mutex
}

// openLog opens the Raft log and holds it against the state file.
func (n *Node) openLog() (*raftlog.Log, error) {
	log, err := raftlog.Open(n.dir.file(logFile), false)
	if err != nil {
		return nil, err
	}
	position := n.store.Position()
	if err = checkLog(log, position); err == nil {
		err = log.Align(position.Index, position.Term)
	}
	if err == nil {
		err = disk.SyncDir(n.dir.path)
	}
	if err != nil {
		log.Close()
		return nil, err
	}
	return log, nil
}

// checkLog verifies that the log continues the state file. Raft would not
// notice a gap between them.
func checkLog(log *raftlog.Log, position fsm.Position) error {
	term, err := log.Term()
	if err != nil {
		return err
	}
	if term < position.Term {
		return fmt.Errorf("%w: %s is older than %s", codec.ErrDamaged, logFile, stateFile)
	}
	first, err := log.FirstIndex()
	if err != nil {
		return err
	}
	if first > position.Index+1 {
		return fmt.Errorf("%w: %s is older than %s", codec.ErrDamaged, stateFile, logFile)
	}
	return log.Walk(position.Index+1, func(*raft.Log) error { return nil })
}

// run waits for a cluster, starts Raft and what depends on it, and shuts Raft
// down when the node stops. log is nil if it could not be opened yet.
func (n *Node) run(log *raftlog.Log) {
	if log == nil {
		n.write(func() (err error) { log, err = n.openLog(); return err })
	}
	defer log.Close()
	log.Attach(raftlog.Watch{Guard: n.guard, Damaged: n.fail, Grew: n.progress.Fire})
	if !n.findCluster() {
		return
	}
	c, err := n.startRaft(log)
	if err != nil {
		n.fail(fmt.Errorf("start Raft: %w", err))
		return
	}
	n.consensus.Store(c)
	n.followLeader(c)

	var duties sync.WaitGroup
	duties.Go(func() { c.transport.Run(c.Raft) })
	for _, duty := range []func(*consensus){n.keepFencing, n.tendRoster, n.watchLeader, n.keepTrimming, n.keepCommitting, n.packBulk} {
		duties.Go(func() { duty(c) })
	}
	for range entriesInFlight {
		duties.Go(func() { n.packEntries(c) })
	}
	if voters := c.members().voters(); len(voters) == 1 && voters[0].ID == n.id {
		c.transport.Campaign()
	}
	<-n.ctx.Done()
	c.Shutdown().Error()
	duties.Wait()
}

func (n *Node) startRaft(log *raftlog.Log) (*consensus, error) {
	if err := n.writeFirstEntry(log); err != nil {
		return nil, err
	}
	c := &consensus{log: log}
	logger := n.log.Raft()
	c.transport = raftnet.New(n.ctx, raftnet.Config{
		ID: n.id, Network: n.network, Logger: logger, ElectionTimeout: n.cfg.ElectionTimeout,
		Fault: n.guard.Fault, Leaving: n.leaving.Load, Progress: &n.progress, SnapshotRefused: n.suspectDamage,
	})
	settings := &raft.Config{
		ProtocolVersion: raft.ProtocolVersionMax,
		LocalID:         raft.ServerID(n.id),
		Logger:          logger,

		HeartbeatTimeout:   n.cfg.ElectionTimeout,
		ElectionTimeout:    n.cfg.ElectionTimeout,
		LeaderLeaseTimeout: n.cfg.ElectionTimeout,
		CommitTimeout:      time.Millisecond, // the transport holds back idle calls
		MaxAppendEntries:   64,
		BatchApplyCh:       true,
		NoLegacyTelemetry:  true,

		// The state file is always its own snapshot, and the log trims itself.
		NoSnapshotRestoreOnStart: true,
		SnapshotInterval:         24 * time.Hour,
		SnapshotThreshold:        math.MaxUint64,
		TrailingLogs:             math.MaxUint64,
	}
	m := &machine{node: n, log: log}
	var err error
	if c.Raft, err = raft.NewRaft(settings, m, log, log, m, c.transport); err != nil {
		c.transport.Close()
		return nil, err
	}
	return c, nil
}

// writeFirstEntry does what raft.BootstrapCluster does, but can be repeated
// after a crash halfway.
func (n *Node) writeFirstEntry(log *raftlog.Log) error {
	founders := n.identity().Founders
	if last, err := log.LastIndex(); err != nil || last > 0 || founders == nil {
		return err
	}
	if err := log.SetTerm(1); err != nil {
		return err
	}
	return log.StoreLog(&raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: founders})
}

// write repeats a write until it works. Damage and a newer format will not go
// away, so they stop the node.
func (n *Node) write(try func() error) {
	n.guard.Write(func() error {
		err := try()
		if isDamage(err) || isTooNew(err) {
			n.fail(err)
			n.guard.Abandon()
		}
		return err
	})
}

func (n *Node) keepTrimming(c *consensus) {
	for notify.Wait(n.ctx, nil, trimEvery) {
		applied := n.store.Position().Index
		bytes, err := c.log.Trim(applied, c.transport.Needed(), int(min(n.cfg.SnapshotEvery, math.MaxInt32)))
		if err != nil {
			n.log.Complain("", "cannot trim the Raft log", "cause", err)
		}
		n.metrics.logBytes.Set(float64(bytes))
	}
}

// lastEntry returns the index and term at the end of the log.
func (c *consensus) lastEntry() (index, term uint64) {
	var entry raft.Log
	index = c.LastIndex()
	if index > 0 && c.log.GetLog(index, &entry) == nil {
		term = entry.Term
	}
	return index, term
}
