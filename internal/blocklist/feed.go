package blocklist

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// Feed is the state of one feed on this node.
type Feed struct {
	Name      string    // the file, or the URL without the parts that may hold a key
	List      *List     // the copy in force; nil before the first good one
	Entries   int       // in that copy
	Skipped   int       // lines of it that were not understood
	UpdatedAt time.Time // when that copy was fetched
	CheckedAt time.Time // when the source was last tried
	GoodAt    time.Time // when it last gave that copy, or said that it is unchanged
	Error     string    // why the last try failed; empty if it did not
}

// watcher keeps one feed fresh. But for state and loaded, it belongs to the goroutine in run.
type watcher struct {
	source  source
	path    string // of the last good copy
	logger  *slog.Logger
	changed func()

	state  atomic.Pointer[Feed]
	loaded chan struct{} // closed once creates can be judged

	good    *feedCopy
	seen    version
	verdict error // on the content of the version seen
}

func newWatcher(source source, dir string, logger *slog.Logger, changed func()) *watcher {
	sum := sha256.Sum256([]byte(source.location))
	w := &watcher{
		source: source, path: filepath.Join(dir, fmt.Sprintf("%x.feed", sum[:8])),
		logger: logger.With("feed", source.name()), changed: changed, loaded: make(chan struct{}),
	}
	w.state.Store(&Feed{Name: source.name()})
	return w
}

func (w *watcher) run(ctx context.Context, interval time.Duration) {
	markLoaded := sync.OnceFunc(func() { close(w.loaded) })
	w.restore(ctx)
	if w.source.remote {
		if w.good != nil {
			markLoaded()
		}
		defer time.AfterFunc(firstDownloadWait, markLoaded).Stop()
	} else {
		interval = min(interval, fileInterval)
	}
	for retry := firstRetry; ctx.Err() == nil; {
		wait := interval
		if w.check(ctx) {
			retry = firstRetry
		} else {
			wait, retry = min(retry, interval), min(2*retry, interval)
		}
		markLoaded()
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}

// restore puts the copy that the last run saved into force.
func (w *watcher) restore(ctx context.Context) {
	file, err := os.Open(w.path)
	if err != nil {
		return
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	info, err := file.Stat()
	if err == nil {
		w.good, err = readCopy(file, io.Discard)
	}
	if err == nil {
		w.adopt(w.good, info.ModTime())
	} else if ctx.Err() == nil {
		w.logger.Warn("cannot read the saved copy of a feed", "error", err)
	}
}

// check refreshes the feed, records how that went, and reports whether it went well.
func (w *watcher) check(ctx context.Context) bool {
	err := w.refresh(ctx)
	if ctx.Err() != nil {
		return false
	}
	state := *w.state.Load()
	failedBefore := state.Error
	state.CheckedAt, state.Error = time.Now(), ""
	if err == nil {
		state.GoodAt = state.CheckedAt
	} else if state.Error = err.Error(); state.Error != failedBefore {
		w.logger.Warn("cannot refresh a feed; its last good copy, if any, stays in force", "error", err, "entries", state.Entries)
	}
	w.state.Store(&state)
	return err == nil
}

func (w *watcher) refresh(ctx context.Context) error {
	content, current, err := w.source.open(ctx, w.seen)
	if errors.Is(err, errUnchanged) {
		return w.verdict
	}
	if err != nil {
		return err
	}
	defer content.Close()
	defer context.AfterFunc(ctx, func() { content.Close() })()
	w.seen, w.verdict = current, w.take(content)
	if w.verdict != nil && w.source.remote { // the fault may lie in the transfer
		w.seen = version{}
	}
	return w.verdict
}

// take puts content into force, and on disk, if it is a whole feed.
func (w *watcher) take(content io.Reader) error {
	draft := newDraft(w.path + ".new")
	defer draft.discard()
	fresh, err := readCopy(content, draft)
	if err != nil {
		return err
	}
	if w.good != nil && fresh.sum == w.good.sum {
		if _, err := os.Stat(w.path); err == nil {
			return nil
		}
	}
	if err := fresh.checkWhole(w.good, w.path); err != nil {
		return err
	}
	if err := draft.commit(w.path); err != nil {
		w.logger.Warn("cannot save a feed; it is in force, but only until the next restart", "error", err)
	}
	w.adopt(fresh, time.Now())
	w.logger.Info("loaded a feed", "entries", fresh.list.entries, "skipped", fresh.list.skipped)
	return nil
}

func (w *watcher) adopt(good *feedCopy, at time.Time) {
	state := *w.state.Load()
	state.List, state.Entries, state.Skipped = good.list, good.list.entries, good.list.skipped
	state.UpdatedAt, state.GoodAt = at, at
	w.good = good
	w.state.Store(&state)
	w.changed()
}
