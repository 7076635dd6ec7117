package clicks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

const (
	maxQueuedLines = 65_536 // different lines; equal ones are queued once
	maxQueuedParts = 64
	logWriteBytes  = 64 << 10
	logCloseWait   = 2 * time.Second // a hung disk must not hold up a stop
)

// logLine stands for so many equal lines of the click log.
type logLine struct {
	target   Target
	second   int64
	referrer string
	country  country
	bot      bool
	clicks   uint32
}

// eventLog writes a line of JSON for each click, from a goroutine of its own, so that its disk
// holds up nothing else.
type eventLog struct {
	node    string
	logger  *slog.Logger
	meters  meters
	queue   chan []logLine
	queued  atomic.Int64
	written chan struct{} // closed when the goroutine ends

	files   dailyFiles
	buffer  []byte
	lines   int // in buffer
	failing bool
}

func openEventLog(dir, node string, logger *slog.Logger, m meters) (*eventLog, error) {
	l := &eventLog{
		node: node, logger: logger, meters: m, files: dailyFiles{dir: dir},
		queue: make(chan []logLine, maxQueuedParts), written: make(chan struct{}),
	}
	err := os.MkdirAll(dir, 0o750)
	if err == nil {
		err = l.files.open(dayOf(time.Now()))
	}
	if err != nil {
		return nil, fmt.Errorf("open the click log: %w; give --click-log a folder that this user can write to", err)
	}
	go l.run()
	return l, nil
}

// offer queues lines, or drops them if the writer is too far behind. It has one caller at a time.
func (l *eventLog) offer(lines []logLine) {
	if l.queued.Load()+int64(len(lines)) > maxQueuedLines || len(l.queue) == cap(l.queue) {
		for _, line := range lines {
			l.meters.logDropped.Add(int(line.clicks))
		}
		return
	}
	l.queued.Add(int64(len(lines)))
	l.queue <- lines
}

func (l *eventLog) close() {
	close(l.queue)
	select {
	case <-l.written:
	case <-time.After(logCloseWait):
		l.logger.Warn("the click log's disk does not answer; its last lines are lost")
	}
}

func (l *eventLog) run() {
	defer close(l.written)
	defer l.files.close()
	prune := time.NewTimer(0)
	defer prune.Stop()
	for {
		select {
		case now := <-prune.C:
			if err := l.files.prune(now); err != nil {
				l.logger.Warn("cannot remove an old file of the click log", "error", err)
			}
			prune.Reset(pruneEvery)
		case lines, open := <-l.queue:
			if !open {
				return
			}
			l.write(lines)
			l.queued.Add(-int64(len(lines)))
		}
	}
}

func (l *eventLog) write(lines []logLine) {
	slices.SortFunc(lines, func(a, b logLine) int { return cmp.Compare(a.second, b.second) })
	var day string
	var second int64
	for _, line := range lines {
		if line.target.Code == "" { // the table had no room for its name
			l.meters.logDropped.Add(int(line.clicks))
			continue
		}
		if day == "" || line.second != second {
			l.flush(day)
			day, second = dayOf(time.Unix(line.second, 0)), line.second
		}
		text := l.format(line)
		for range line.clicks {
			l.buffer = append(append(l.buffer, text...), '\n')
			if l.lines++; len(l.buffer) >= logWriteBytes {
				l.flush(day)
			}
		}
	}
	l.flush(day)
}

func (l *eventLog) format(line logLine) []byte {
	text, _ := json.Marshal(struct { // strings and a bool cannot fail
		Time     string `json:"time"`
		Domain   string `json:"domain"`
		Code     string `json:"code"`
		Node     string `json:"node"`
		Referrer string `json:"referrer"`
		Country  string `json:"country"`
		Bot      bool   `json:"bot"`
	}{
		time.Unix(line.second, 0).UTC().Format(time.RFC3339),
		line.target.Domain, line.target.Code, l.node, line.referrer, line.country.String(), line.bot,
	})
	return text
}

func (l *eventLog) flush(day string) {
	if l.lines == 0 {
		return
	}
	err := l.files.append(day, l.buffer)
	if err == nil {
		l.meters.logWritten.Add(l.lines)
	} else {
		l.meters.logDropped.Add(l.lines)
		if !l.failing {
			l.logger.Warn("cannot write the click log; dropping lines until it works again", "error", err)
		}
	}
	l.failing = err != nil
	l.buffer, l.lines = l.buffer[:0], 0
}
