package ratelimit

import (
	"cmp"
	"hash/maphash"
	"net/netip"
	"time"
)

// Creates limits new links by subject and by address.
type Creates struct {
	start               time.Time
	seed                maphash.Seed
	perSecond           int
	subjects, addresses table
}

// NewCreates returns a limiter with the given rate; 0 is no limit.
func NewCreates(perSecond int) *Creates {
	return &Creates{start: time.Now(), seed: maphash.MakeSeed(), perSecond: perSecond}
}

// Take grants as many of n creates as both the subject and the address can
// afford. If that is fewer than n, wait is the time until one more. What is
// refused costs neither of them anything.
//
// ownRate, unless 0, replaces the limiter's rate for the subject. It raises the
// address's rate but never lowers it: a slow token must not hold up its neighbours.
func (c *Creates) Take(subject string, client netip.Addr, ownRate, n int, at time.Time) (granted int, wait time.Duration) {
	subjectCost := costAt(cmp.Or(ownRate, c.perSecond))
	addressCost := min(subjectCost, costAt(c.perSecond))
	if subjectCost == 0 {
		return n, 0
	}
	now := at.Sub(c.start)
	subjectKey, clientKey := maphash.String(c.seed, subject), addressKey(c.seed, client)
	subjects := c.subjects.lock(subjectKey)
	defer subjects.Unlock()
	addresses := c.addresses.lock(clientKey)
	defer addresses.Unlock()

	bySubject, byAddress := subjects.claim(subjectKey), addresses.claim(clientKey)
	for ; granted < n; granted++ {
		if wait = max(bySubject.wait(now, subjectCost), byAddress.wait(now, addressCost)); wait > 0 {
			break
		}
		bySubject.charge(now, subjectCost)
		byAddress.charge(now, addressCost)
	}
	return granted, wait
}
