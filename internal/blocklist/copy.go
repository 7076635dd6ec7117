package blocklist

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
)

// minEntriesToLose is the size from which a feed that loses its second half is
// taken for cut short. A smaller one is more likely a list kept by hand.
const minEntriesToLose = 20

// feedCopy is a feed as it was read once.
type feedCopy struct {
	list        *List
	size        int64
	sum         [sha256.Size]byte
	endsInBreak bool
}

// readCopy parses content, and writes it to keep as it goes.
func readCopy(content io.Reader, keep io.Writer) (*feedCopy, error) {
	hash := sha256.New()
	limited := &io.LimitedReader{R: content, N: maxFeedBytes}
	list, endsInBreak, err := parse(io.TeeReader(limited, io.MultiWriter(hash, keep)))
	if limited.N == 0 {
		return nil, fmt.Errorf("it is over %d MiB", maxFeedBytes>>20)
	}
	if err != nil {
		return nil, err
	}
	return &feedCopy{list: list, size: maxFeedBytes - limited.N, sum: [sha256.Size]byte(hash.Sum(nil)), endsInBreak: endsInBreak}, nil
}

// checkWhole refuses a copy that looks like less than the feed. Feeds
// have no end marker, so the last good copy, stored at path, is all there is to
// go by. Half a line is worse than a missing one: the start of a URL on a shared
// host would block that whole host.
func (c *feedCopy) checkWhole(last *feedCopy, path string) error {
	switch {
	case last == nil || c.size >= last.size:
		return nil
	case c.list.skipped >= c.list.entries && last.list.skipped < last.list.entries:
		return errors.New("it looks like an error message: half of its lines or more hold neither a host nor a URL")
	case last.endsInBreak && !c.endsInBreak:
		return errors.New("it is cut short, in the middle of a line; if it is whole, end it with a line break")
	case last.list.entries >= minEntriesToLose && c.size <= last.size/2 && c.isStartOf(path):
		return errors.New("it is cut short, to the first half or less of the last good copy; if that is meant, add a comment line to it")
	}
	return nil
}

func (c *feedCopy) isStartOf(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.CopyN(hash, file, c.size)
	return err == nil && bytes.Equal(hash.Sum(nil), c.sum[:])
}

// draft collects a copy on its way to disk. It takes every write, and reports
// the first failure only at the end: a full disk must not keep a new feed out of force.
type draft struct {
	file *os.File
	err  error
}

func newDraft(path string) *draft {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return &draft{file: file, err: err}
}

func (d *draft) Write(p []byte) (int, error) {
	if d.err == nil {
		_, d.err = d.file.Write(p)
	}
	return len(p), nil
}

// commit puts the draft in the place of path, whole or not at all.
func (d *draft) commit(path string) error {
	if d.err == nil {
		d.err = d.file.Sync()
	}
	if d.err != nil {
		return d.err
	}
	return os.Rename(d.file.Name(), path)
}

func (d *draft) discard() {
	if d.file != nil {
		d.file.Close()
		os.Remove(d.file.Name())
	}
}
