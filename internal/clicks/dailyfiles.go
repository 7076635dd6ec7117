package clicks

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"time"
)

const (
	logFileLayout = "clicks-2006-01-02.jsonl"
	logKept       = 90 * 24 * time.Hour
	// pruneEvery is how often one old file may go. A clock that jumps ahead by years thus costs a
	// file an hour until somebody notices, and not the whole folder.
	pruneEvery = time.Hour
	// maxLineBytes is well above the longest line of the click log.
	maxLineBytes = 16 << 10
)

// dayOf is the name of the file for t's day in UTC.
func dayOf(t time.Time) string { return t.UTC().Format(logFileLayout) }

// dailyFiles is a folder with a file of whole lines for each day.
type dailyFiles struct {
	dir  string
	day  string
	file *os.File
}

func (d *dailyFiles) open(day string) error {
	d.close()
	file, err := os.OpenFile(filepath.Join(d.dir, day), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return err
	}
	if err := cutTornLine(file); err != nil {
		return errors.Join(err, file.Close())
	}
	d.day, d.file = day, file
	return nil
}

// cutTornLine removes the half line that a crash may have left, which would spoil the next.
func cutTornLine(file *os.File) error {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	start := max(info.Size()-maxLineBytes, 0)
	tail := make([]byte, info.Size()-start)
	if _, err := file.ReadAt(tail, start); err != nil {
		return err
	}
	if whole := bytes.LastIndexByte(tail, '\n') + 1; whole < len(tail) {
		return file.Truncate(start + int64(whole))
	}
	return nil
}

// append writes all the lines or none.
func (d *dailyFiles) append(day string, lines []byte) error {
	if !d.isOpen(day) {
		if err := d.open(day); err != nil {
			return err
		}
	}
	written, err := d.file.Write(lines)
	if err != nil {
		if info, statErr := d.file.Stat(); statErr == nil && written > 0 {
			err = errors.Join(err, d.file.Truncate(info.Size()-int64(written)))
		}
		d.close()
	}
	return err
}

// isOpen also notices that a pipeline has moved or deleted the file.
func (d *dailyFiles) isOpen(day string) bool {
	if d.file == nil || d.day != day {
		return false
	}
	held, err := d.file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(d.file.Name())
	return err == nil && os.SameFile(held, named)
}

func (d *dailyFiles) close() {
	if d.file != nil {
		d.file.Close()
		d.file = nil
	}
}

// prune removes the oldest file, if all of its day is older than logKept.
func (d *dailyFiles) prune(now time.Time) error {
	entries, err := os.ReadDir(d.dir) // sorted by name, and so by day
	if err != nil {
		return err
	}
	for _, entry := range entries {
		day, err := time.Parse(logFileLayout, entry.Name())
		if err == nil && now.Sub(day.AddDate(0, 0, 1)) > logKept {
			return os.Remove(filepath.Join(d.dir, entry.Name()))
		}
	}
	return nil
}
