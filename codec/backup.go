package codec

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"
)

// BackupHeader describes a backup, which is
//
//	"linkraft backup\n" | a Frame, with the version as its kind and the header as its body |
//	any number of empty skippable zstd frames | zstd(state file | SHA-256 of the magic, the frame and the state file)
type BackupHeader struct {
	Level   uint32
	Index   uint64
	Size    int64 // of the state file
	TakenAt time.Time
	Stale   bool // taken without a quorum, so later writes may have existed
	Node    string
}

func (h *BackupHeader) fields(c *coder) {
	number(c, 1, &h.Level)
	number(c, 2, &h.Index)
	number(c, 3, &h.Size)
	instant(c, 4, &h.TakenAt)
	flag(c, 5, &h.Stale)
	text(c, 6, &h.Node)
}

const (
	backupMagic   = "linkraft backup\n"
	backupVersion = 1
	backupWindow  = 4 << 20
	backupFiller  = "\x50\x2a\x4d\x18\x00\x00\x00\x00"
)

// WriteBackup writes a backup of the state file that state yields. It calls
// prepare after the header. If that takes long, it can show the reader that the
// stream lives with fill, which writes a few bytes that mean nothing.
func WriteBackup(w io.Writer, header BackupHeader, state io.WriterTo, prepare func(fill func()) error) error {
	sum := sha256.New()
	head := Frame{Kind: backupVersion, Body: encode(&header)}.Append([]byte(backupMagic))
	if _, err := io.MultiWriter(w, sum).Write(head); err != nil {
		return err
	}
	if err := prepare(func() { io.WriteString(w, backupFiller) }); err != nil { // a failed write fails again below
		return err
	}
	packer, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(backupWindow))
	if err != nil {
		return err
	}
	if _, err := state.WriteTo(io.MultiWriter(packer, sum)); err != nil {
		return err
	}
	if _, err := packer.Write(sum.Sum(nil)); err != nil {
		return err
	}
	return packer.Close()
}

// ReadBackup reads a backup to its end and writes the state file to state.
// What was written is whole only if the error is nil.
func ReadBackup(r io.Reader, state io.Writer) (BackupHeader, error) {
	sum := sha256.New()
	header, err := readBackupHeader(io.TeeReader(r, sum))
	if err != nil {
		return header, err
	}
	unpacker, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(backupWindow))
	if err != nil {
		return header, err
	}
	defer unpacker.Close()
	content := backupContent{unpacker}
	if _, err := io.Copy(io.MultiWriter(state, sum), io.LimitReader(content, header.Size)); err != nil {
		return header, err
	}
	trailer, err := io.ReadAll(io.LimitReader(content, sha256.Size+1))
	if err == nil && !bytes.Equal(trailer, sum.Sum(nil)) {
		err = fmt.Errorf("%w: the backup fails its checksum", ErrDamaged)
	}
	return header, err
}

func readBackupHeader(r io.Reader) (BackupHeader, error) {
	magic := make([]byte, len(backupMagic))
	if _, err := io.ReadFull(r, magic); err != nil || string(magic) != backupMagic {
		return BackupHeader{}, fmt.Errorf("%w: this is not a Linkraft backup", ErrDamaged)
	}
	frame, err := ReadFrame(r)
	if err != nil {
		return BackupHeader{}, fmt.Errorf("%w: the backup's header is cut short", ErrDamaged)
	}
	header, err := decodeAs[BackupHeader]("backup header", frame.Body)
	if frame.Kind > backupVersion || err == nil && header.Level > Level {
		err = fmt.Errorf("the backup was %w", ErrTooNew)
	}
	return header, err
}

// backupContent tells a backup that cannot be unpacked from a failure to write it.
type backupContent struct{ r io.Reader }

func (c backupContent) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w: the backup is cut short", ErrDamaged)
	} else if err != nil && err != io.EOF {
		err = fmt.Errorf("%w: unpack the backup: %w", ErrDamaged, err)
	}
	return n, err
}
