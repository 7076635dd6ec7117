// Package ratelimit says who a client is and whether it has asked for too much.
//
// Every limit is a rate per second with a burst of ten seconds' worth, kept on
// one node. Memory is fixed when a limiter is made, however many clients come,
// and no decision allocates. The caller supplies the time.
package ratelimit

import (
	"sync"
	"time"
)

const (
	// burstWindow is how many seconds' worth a rested client may spend at once.
	burstWindow = 10 * time.Second

	// A table remembers tableSets*tableWays clients, in 1.6 MiB.
	tableSets = 8192
	tableWays = 8
)

// bucket is a token bucket held as the time at which it will be full again.
// Times are offsets from the limiter's start.
type bucket struct {
	key         uint64
	fullAt      time.Duration
	closedUntil time.Duration // used by the miss limit alone
}

// wait returns how long it is until the bucket can pay cost.
func (b *bucket) wait(now, cost time.Duration) time.Duration {
	return max(0, max(b.fullAt, now)+cost-burstWindow-now)
}

func (b *bucket) charge(now, cost time.Duration) {
	b.fullAt = max(b.fullAt, now) + cost
}

// costAt is the share of a second that one request uses up at a rate. At the
// rate 0, which is no limit, it is free.
func costAt(perSecond int) time.Duration {
	if perSecond <= 0 {
		return 0
	}
	return time.Second / time.Duration(perSecond)
}

// table is a set-associative cache of buckets. Keys are hashes under a random
// seed, so a client cannot choose its neighbours.
type table [tableSets]set

type set struct {
	sync.Mutex
	buckets [tableWays]bucket
}

// lock returns the locked set that key belongs to.
func (t *table) lock(key uint64) *set {
	s := &t[key%tableSets]
	s.Lock()
	return s
}

func (s *set) find(key uint64) *bucket {
	for i := range s.buckets {
		if s.buckets[i].key == key {
			return &s.buckets[i]
		}
	}
	return nil
}

// claim returns key's bucket, or a full one in place of the client that owes
// least. A flood of new addresses thus forgets its own kind, never a heavy user.
func (s *set) claim(key uint64) *bucket {
	if b := s.find(key); b != nil {
		return b
	}
	least := &s.buckets[0]
	for i := range s.buckets {
		if s.buckets[i].fullAt < least.fullAt {
			least = &s.buckets[i]
		}
	}
	*least = bucket{key: key}
	return least
}
