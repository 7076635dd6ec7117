package fsm

import (
	"context"
	"time"

	"github.com/linkraft/linkraft/codec"
)

// A commit costs two syncs and a dozen pages however little it holds. So in a
// burst of creates, Stage executes entries in a transaction that stays open, and
// one commit serves many.
//
// A staged entry is durable, in the Raft logs of a majority, and its results are
// final, since executing it again gives the same. But no read sees it and Position
// does not count it until it is committed: a node serves only what is on its disk,
// and is to its readers simply a few milliseconds behind the log.
const (
	// commitSpacing is the least time between two commits that nobody waits for. After a slow
	// commit it is spacingPerCommit times what that took, up to maxSpacings times its own length.
	commitSpacing    = 25 * time.Millisecond
	spacingPerCommit = 6
	maxSpacings      = 4
	// maxStagedLinks keeps a transaction's memory and its commit small.
	maxStagedLinks = codec.MaxRows / 2
)

// staging is what has been executed and not committed. Store.writing guards it.
type staging struct {
	entries     []Entry
	txn         *txn // holds the entries; nil if there are none, or a failure undid it
	committedAt time.Time
}

// Stage is Apply, but leaves entries that only create links uncommitted if the
// last commit was a moment ago. Its caller must keep calling AwaitStaged and Commit.
func (s *Store) Stage(entries []Entry) ([][]codec.Result, error) {
	return s.apply(entries, true)
}

// AwaitStaged waits until it is time for Commit: entries are staged, and either
// someone waits for them or the spacing has passed. It is false once ctx ends.
func (s *Store) AwaitStaged(ctx context.Context) bool {
	select {
	case <-s.staged:
	case <-ctx.Done():
		return false
	}
	spaced := time.After(s.nextSpacing())
	for !s.isAwaited() {
		select {
		case <-s.asked:
		case <-spaced:
			return true
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// Commit commits what is staged. After an error it is still staged.
func (s *Store) Commit() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if len(s.staging.entries) == 0 {
		return nil
	}
	return s.write(func(*txn) {}, nil)
}

func (s *Store) nextSpacing() time.Duration {
	return min(max(s.spacing, spacingPerCommit*time.Duration(s.commitTook.Load())), maxSpacings*s.spacing)
}

// await notes that someone waits for index.
func (s *Store) await(index uint64) {
	for old := s.awaited.Load(); old < index && !s.awaited.CompareAndSwap(old, index); {
		old = s.awaited.Load()
	}
	signal(s.asked)
}

func (s *Store) isAwaited() bool { return s.awaited.Load() > s.Position().Index }

// update runs change and commits it, with whatever is staged.
func (s *Store) update(change func(*txn)) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.write(change, nil)
}

// write runs change after the staged entries. If all that it does is to apply
// the stageable entries, these may be staged too. Otherwise all is committed with
// the head, synced. Only then are stale redirects dropped from memory, and only
// then is the position published.
func (s *Store) write(change func(*txn), stageable []Entry) error {
	t, err := s.resume()
	if err != nil {
		return err
	}
	stage := false
	err = t.run(func(t *txn) {
		change(t)
		if stage = stageable != nil && s.canWait(t); !stage {
			t.putRecord(codec.TableHead, []byte(codec.HeadKey), &t.head)
			if t.err == nil {
				began := time.Now()
				t.fail(s.commit(t.tx))
				s.commitTook.Store(int64(time.Since(began)))
			}
		}
	})
	switch {
	case err != nil:
		_ = t.tx.Rollback() // a commit that failed has done so already
		return s.noticed(err)
	case stage:
		s.staging.txn, s.staging.entries = t, append(s.staging.entries, stageable...)
		signal(s.staged)
	default:
		s.staging = staging{committedAt: time.Now()}
		unsignal(s.staged)
		for _, name := range t.touched {
			s.hot.forget(name)
		}
		s.publish(t.head, t.domains)
	}
	return nil
}

func (s *Store) canWait(t *txn) bool {
	return !t.urgent && !s.isAwaited() && time.Since(s.staging.committedAt) < s.nextSpacing() &&
		t.head.Links-s.state.Load().head.Links < maxStagedLinks
}

// resume takes the open transaction, or begins one and executes the staged entries again.
func (s *Store) resume() (*txn, error) {
	if s.file == nil {
		return nil, ErrClosed
	}
	if t := s.staging.txn; t != nil {
		s.staging.txn = nil
		return t, nil
	}
	db, last := s.file.db, s.state.Load()
	tx, err := db.Begin(true)
	if err != nil {
		return nil, err
	}
	db.AllocSize = int(min(max(tx.Size()/64, minGrowthBytes), maxGrowthBytes))
	t := &txn{tx: tx, head: last.head, domains: last.domains}
	_ = t.run(func(t *txn) { // an error sticks to t
		s.adoptFailedCommit(t)
		t.applyEntries(s.staging.entries)
	})
	return t, nil
}

// adoptFailedCommit is for a commit whose last sync failed: that is an error, and
// yet the file shows the commit. Going on with the old counters would give a new
// link the row of another. Only the position stays behind, so that the entries are
// applied again, as duplicates that repeat their results, and synced again.
func (s *Store) adoptFailedCommit(t *txn) {
	known := t.head.Position
	if stored := t.loadHead(); t.err == nil && stored.Position.Index != known.Index {
		t.head = stored
		t.head.Position = known
		t.reloadDomains()
		s.hot.clear()
	}
}

// suspend undoes the open transaction, so that the file can be closed. The entries stay staged.
func (s *Store) suspend() {
	if t := s.staging.txn; t != nil {
		s.staging.txn = nil
		_ = t.tx.Rollback() // fails only if it has ended
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func unsignal(c <-chan struct{}) {
	select {
	case <-c:
	default:
	}
}
