package cluster

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/linkraft/linkraft/cluster/internal/disk"
	"github.com/linkraft/linkraft/codec"
	"github.com/linkraft/linkraft/fsm"
)

// backupFenceTimeout is how long a backup waits for a quorum before doing without.
const backupFenceTimeout = 2 * time.Second

// Backup is the state at one index, held until Close.
type Backup struct {
	codec.BackupHeader
	snapshot *fsm.Snapshot
}

// Backup takes a backup of this node's state. Without a quorum it is marked Stale.
func (n *Node) Backup(ctx context.Context) (*Backup, error) {
	fencing, cancel := context.WithTimeout(ctx, backupFenceTimeout)
	defer cancel()
	stale := n.Fence(fencing) != nil
	if !n.HasState() {
		return nil, n.noAnswer()
	}
	snapshot, err := n.store.Snapshot()
	if err != nil {
		return nil, err
	}
	return &Backup{snapshot: snapshot, BackupHeader: codec.BackupHeader{
		Level: n.store.Level(), Index: snapshot.Position.Index, Size: snapshot.Size,
		TakenAt: time.Now(), Stale: stale, Node: n.cfg.Name,
	}}, nil
}

// WriteTo streams the backup, compressed and with a checksum.
func (b *Backup) WriteTo(w io.Writer) (int64, error) {
	counted := &countingWriter{w: w}
	err := codec.WriteBackup(counted, b.BackupHeader, b.snapshot)
	return counted.n, err
}

// Close lets the state file reuse the pages that the backup held.
func (b *Backup) Close() error { return b.snapshot.Close() }

type countingWriter struct {
	w io.Writer
	n int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += int64(n)
	return n, err
}

// BackupInfo is what a backup says of itself, and what was found in it.
type BackupInfo struct {
	Header codec.BackupHeader
	Report fsm.Report
}

// CheckBackup verifies a backup's checksum, records and indexes. It unpacks the
// backup into the directory for temporary files.
func CheckBackup(path string) (BackupInfo, error) {
	scratch, err := os.MkdirTemp("", "linkraft-check-")
	if err != nil {
		return BackupInfo{}, fmt.Errorf("%w; set TMPDIR to a directory with room for the unpacked backup", err)
	}
	defer os.RemoveAll(scratch)
	info, err := unpackBackup(path, filepath.Join(scratch, stateFile))
	if disk.IsFull(err) {
		err = fmt.Errorf("%w; set TMPDIR to a directory with %d bytes free", err, info.Header.Size)
	}
	return info, err
}

// unpackBackup leaves a verified state file at target, or nothing.
func unpackBackup(path, target string) (info BackupInfo, err error) {
	backup, err := os.Open(path)
	if err != nil {
		return info, err
	}
	defer backup.Close()
	state, err := disk.Create(target)
	if err != nil {
		return info, err
	}
	if info.Header, err = codec.ReadBackup(backup, state); err == nil {
		err = state.Close()
	}
	if err == nil {
		info.Report, err = fsm.Check(target)
	}
	if err != nil {
		state.Discard()
	}
	switch {
	case isDamage(err):
		err = fmt.Errorf("%s: %w; use another backup", path, err)
	case isTooNew(err):
		err = fmt.Errorf("%s: %w; run a newer release of linkraft", path, err)
	}
	return info, err
}
