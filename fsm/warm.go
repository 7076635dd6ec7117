package fsm

import (
	"io"
	"os"
	"path"
	"strconv"
	"strings"
)

// defaultWarmBytes is how much is warmed where the system does not say how much memory there is.
const defaultWarmBytes = 4 << 30

// warm reads the first size bytes of a file in order, as far as they fit in
// memory, to fill a cold page cache. bbolt turns read-ahead off, so lookups
// alone would fetch one page per disk access.
func warm(source io.ReaderAt, size int64, stop func() bool) {
	size = min(size, warmBudget())
	chunk := make([]byte, min(size, 1<<20))
	for done := int64(0); done < size && !stop(); done += int64(len(chunk)) {
		if _, err := source.ReadAt(chunk, done); err != nil {
			return // warming is optional, and a lookup will meet the same error
		}
	}
}

// warmBudget is three quarters of the memory that this process can use.
// Reading more would only push out what was read first, and hot pages with it.
func warmBudget() int64 {
	var limit int64
	for line := range strings.Lines(contents("/proc/meminfo")) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "MemTotal:" {
			kibibytes, _ := strconv.ParseInt(fields[1], 10, 64)
			limit = kibibytes << 10
		}
	}
	if limit == 0 {
		return defaultWarmBytes
	}
	for line := range strings.Lines(contents("/proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(fields) < 3:
		case fields[1] == "":
			limit = cgroupLimit("/sys/fs/cgroup", fields[2], "memory.max", limit)
		case fields[1] == "memory":
			limit = cgroupLimit("/sys/fs/cgroup/memory", fields[2], "memory.limit_in_bytes", limit)
		}
	}
	return limit / 4 * 3
}

// cgroupLimit lowers limit to that of the group or of any group above it.
func cgroupLimit(root, group, name string, limit int64) int64 {
	for group = path.Join("/", group); ; group = path.Dir(group) {
		if n, err := strconv.ParseInt(strings.TrimSpace(contents(path.Join(root, group, name))), 10, 64); err == nil {
			limit = min(limit, n)
		}
		if group == "/" {
			return limit
		}
	}
}

// contents is the file's text, or nothing if it cannot be read.
func contents(name string) string {
	data, _ := os.ReadFile(name)
	return string(data)
}
