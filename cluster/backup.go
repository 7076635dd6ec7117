package cluster

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/linkraft/linkraft/cluster/internal/disk"
	"github.com/linkraft/linkraft/codec"
	"github.com/linkraft/linkraft/fsm"
)

const (
	// backupFenceTimeout is how long a backup waits for a quorum before doing without.
	backupFenceTimeout = 2 * time.Second
	// backupFillEvery keeps clients and proxies from giving up on a long verification.
	backupFillEvery = 2 * time.Second
)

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

// WriteTo streams the backup, compressed and with a checksum. It verifies the
// state first, since the checksum would vouch for damaged records too.
func (b *Backup) WriteTo(w io.Writer) (int64, error) {
	counted := &countingWriter{w: w}
	err := codec.WriteBackup(counted, b.BackupHeader, b.snapshot, b.verify)
	return counted.n, err
}

func (b *Backup) verify(fill func()) error {
	done := make(chan error, 1)
	go func() { done <- b.snapshot.Verify() }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(backupFillEvery):
			fill()
		}
	}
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

// CopyBackup passes a backup on to w, and returns nil only if it was whole. It
// writes the unpacked bytes, of which the header gives the number, to progress.
func CopyBackup(w io.Writer, download io.Reader, progress io.Writer) (codec.BackupHeader, error) {
	buffered := bufio.NewWriterSize(w, 256<<10)
	header, err := codec.ReadBackup(io.TeeReader(download, buffered), progress)
	// A failed write looks like damage to ReadBackup. The buffer remembers it.
	return header, cmp.Or(buffered.Flush(), err)
}

// SaveBackup is CopyBackup to a file, which gets its name only once it is whole.
func SaveBackup(path string, download io.Reader, progress io.Writer) (codec.BackupHeader, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return codec.BackupHeader{}, &fs.PathError{Op: "replace", Path: path, Err: errors.New("not a regular file")}
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	partial := filepath.Join(filepath.Dir(path), ".linkraft-"+newID()+".partial")
	file, err := disk.Create(partial)
	if err != nil {
		return codec.BackupHeader{}, &fs.PathError{Op: "create", Path: path, Err: errors.Unwrap(err)}
	}
	defer file.Discard()
	header, err := CopyBackup(file, download, progress)
	if err == nil {
		err = file.Close()
	}
	if err == nil {
		err = disk.Rename(partial, path)
	}
	return header, err
}

// BackupInfo is what a backup says of itself, and what was found in it.
type BackupInfo struct {
	Header codec.BackupHeader
	Report fsm.Report
}

// CheckBackup verifies a backup's checksum, records and indexes. It unpacks the
// backup into scratch, a temporary directory that the caller removes.
func CheckBackup(path, scratch string) (BackupInfo, error) {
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
