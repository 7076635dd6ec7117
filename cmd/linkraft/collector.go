package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// Go lets the heap grow to twice what is live. A young node has a few megabytes
// live and would collect a hundred times a second; a busy one has mostly caches
// without pointers, which cost nothing to mark and need no room to spare.
const (
	garbageBytes = 32 << 20
	minGCPercent = 40
	maxGCPercent = 800
	paceEvery    = 250 * time.Millisecond
)

// paceCollector gives garbage a fixed room, unless GOGC is set, until stop is called.
func paceCollector() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var pacing sync.WaitGroup
	pacing.Go(func() {
		live, percent := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 0
		for os.Getenv("GOGC") == "" && ctx.Err() == nil {
			metrics.Read(live)
			if want := gcPercent(live[0].Value.Uint64()); want != percent {
				percent = want
				debug.SetGCPercent(percent)
			}
			select {
			case <-ctx.Done():
			case <-time.After(paceEvery):
			}
		}
	})
	return func() {
		cancel()
		pacing.Wait()
	}
}

// gcPercent moves in steps of ten, since each change stops the world.
func gcPercent(liveBytes uint64) int {
	return int(min(max(10*garbageBytes/(liveBytes+1)*10, minGCPercent), maxGCPercent))
}
