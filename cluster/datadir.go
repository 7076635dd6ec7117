package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/linkraft/linkraft/cluster/internal/disk"
	"github.com/linkraft/linkraft/cluster/internal/raftlog"
	"github.com/linkraft/linkraft/codec"
)

// The files of a data directory.
const (
	identityFile = "identity"
	stateFile    = "state.db"
	logFile      = "raft.db"
	// incomingFile is a state file that is still being written.
	incomingFile = "state.db.incoming"
)

// dataDir is a data directory that this process has locked.
type dataDir struct {
	path string
	lock *os.File
}

// lockDataDir locks the directory itself, which needs no write and no space.
func lockDataDir(path string) (*dataDir, error) {
	lock, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; check --data-dir", err)
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		lock.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, fmt.Errorf("%s is locked by another linkraft process; stop that one, or choose another --data-dir", path)
		}
		return nil, fmt.Errorf("lock %s: %w; choose a --data-dir on a local disk", path, err)
	}
	return &dataDir{path: path, lock: lock}, nil
}

func makeDataDir(path string) (*dataDir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("%w; choose a --data-dir that this user can write", err)
	}
	// A parent that cannot be read was not changed by us either.
	if err := disk.SyncDir(filepath.Dir(filepath.Clean(path))); err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.EINVAL) {
		return nil, fmt.Errorf("sync the parent of %s: %w", path, err)
	}
	return lockDataDir(path)
}

func (d *dataDir) unlock() { d.lock.Close() }

func (d *dataDir) file(name string) string { return filepath.Join(d.path, name) }

// holds reports whether the file is there and not empty.
func (d *dataDir) holds(name string) bool {
	info, err := os.Stat(d.file(name))
	return err == nil && info.Size() > 0
}

func newID() string { return strings.ToLower(rand.Text()[:16]) }

func (d *dataDir) saveIdentity(id codec.Identity) error {
	return disk.Replace(d.file(identityFile), codec.EncodeIdentity(id))
}

// readIdentity returns fs.ErrNotExist only for a directory without any data.
func (d *dataDir) readIdentity() (codec.Identity, error) {
	data, err := os.ReadFile(d.file(identityFile))
	if errors.Is(err, fs.ErrNotExist) && (d.holds(stateFile) || d.holds(logFile)) {
		return codec.Identity{}, missing(identityFile)
	} else if err != nil {
		return codec.Identity{}, err
	}
	id, err := codec.DecodeIdentity(data)
	for _, name := range []string{stateFile, logFile} {
		// bbolt would quietly make a new one, and the node forget its votes.
		if err == nil && id.Admitted && !d.holds(name) {
			err = missing(name)
		}
	}
	return id, err
}

func missing(name string) error {
	return fmt.Errorf("%w: %s is missing or empty", codec.ErrDamaged, name)
}

func isDamage(err error) bool {
	return errors.Is(err, codec.ErrDamaged) || errors.Is(err, raftlog.ErrDamaged)
}

func isTooNew(err error) bool { return errors.Is(err, codec.ErrTooNew) }

// withCure adds to an error about the directory what the operator can do.
func (d *dataDir) withCure(err error) error {
	switch {
	case isDamage(err):
		return fmt.Errorf("%s: %w; move the directory aside and start again, and the node gets a fresh copy from its cluster "+
			"(if it is the only node, use linkraft restore)", d.path, err)
	case isTooNew(err):
		return fmt.Errorf("%s: %w; run a newer release of linkraft", d.path, err)
	}
	return err
}
