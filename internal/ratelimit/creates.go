package ratelimit

import (
	"hash/maphash"
	"net/netip"
	"time"
)

// Creates limits new links by subject and by address.
type Creates struct {
	start               time.Time
	seed                maphash.Seed
	subjects, addresses table
}

// NewCreates returns a limiter that has seen no one.
func NewCreates() *Creates {
	return &Creates{start: time.Now(), seed: maphash.MakeSeed()}
}

// Take grants as many of n creates as both the subject and the address can
// afford at the caller's rate, 0 being no limit. If that is fewer than n, wait is
// the time until one more. What is refused costs neither of them anything.
func (c *Creates) Take(subject string, client netip.Addr, perSecond, n int, at time.Time) (granted int, wait time.Duration) {
	if perSecond <= 0 {
		return n, 0
	}
	now, cost := at.Sub(c.start), costAt(perSecond)
	subjectKey, clientKey := maphash.String(c.seed, subject), addressKey(c.seed, client)
	subjects := c.subjects.lock(subjectKey)
	defer subjects.Unlock()
	addresses := c.addresses.lock(clientKey)
	defer addresses.Unlock()

	bySubject, byAddress := subjects.claim(subjectKey), addresses.claim(clientKey)
	for ; granted < n; granted++ {
		if wait = max(bySubject.wait(now, cost), byAddress.wait(now, cost)); wait > 0 {
			break
		}
		bySubject.charge(now, cost)
		byAddress.charge(now, cost)
	}
	return granted, wait
}
