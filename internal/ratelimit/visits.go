package ratelimit

import (
	"hash/maphash"
	"net/netip"
	"time"
)

// Visits holds the resolve limit and the miss limit.
type Visits struct {
	start                 time.Time
	seed                  maphash.Seed
	resolveCost, missCost time.Duration // 0 is off
	resolves, misses      table
	missed                table // client and code pairs, with fullAt as the time last seen
}

// NewVisits returns a limiter with the given rates per second; 0 turns one off.
func NewVisits(resolves, misses int) *Visits {
	return &Visits{start: time.Now(), seed: maphash.MakeSeed(), resolveCost: costAt(resolves), missCost: costAt(misses)}
}

// Limit names the limit that refused a visit.
type Limit uint8

// The limits on visits.
const (
	None Limit = iota
	Resolve
	Miss
)

// Admit counts one visit. If a limit refuses it, Admit says which, and for how
// long. The miss limit refuses every visit of its client: were hits let through,
// a scan could tell them from the rest.
func (v *Visits) Admit(client netip.Addr, at time.Time) (Limit, time.Duration) {
	key, now := addressKey(v.seed, client), at.Sub(v.start)
	if v.missCost > 0 {
		var wait time.Duration
		s := v.misses.lock(key)
		if b := s.find(key); b != nil {
			wait = b.closedUntil - now
		}
		s.Unlock()
		if wait > 0 {
			return Miss, wait
		}
	}
	if v.resolveCost > 0 {
		s := v.resolves.lock(key)
		defer s.Unlock()
		b := s.claim(key)
		if wait := b.wait(now, v.resolveCost); wait > 0 {
			return Resolve, wait
		}
		b.charge(now, v.resolveCost)
	}
	return None, 0
}

// Missed counts a confirmed miss, unless this client has missed this code
// before: a hall full of people copying one typo is not a scan.
func (v *Visits) Missed(client netip.Addr, code string, at time.Time) {
	key, now := addressKey(v.seed, client), at.Sub(v.start)
	if v.missCost == 0 || v.repeated(key^maphash.String(v.seed, code), now) {
		return
	}
	s := v.misses.lock(key)
	defer s.Unlock()
	b := s.claim(key)
	// Misses that were in flight together are all charged, so asking in parallel gains nothing.
	b.charge(now, v.missCost)
	if b.wait(now, v.missCost) > 0 {
		// Stay closed until a second's worth is back, or hits would slip in between two misses.
		b.closedUntil = now + b.wait(now, time.Second)
	}
}

func (v *Visits) repeated(pair uint64, now time.Duration) bool {
	s := v.missed.lock(pair)
	defer s.Unlock()
	seen := s.find(pair) != nil
	s.claim(pair).fullAt = now
	return seen
}

// addressKey identifies a client: an IPv4 address, or the /64 of an IPv6 one.
func addressKey(seed maphash.Seed, client netip.Addr) uint64 {
	bytes := client.As16()
	if client.Unmap().Is4() {
		return maphash.Bytes(seed, bytes[12:])
	}
	return maphash.Bytes(seed, bytes[:8])
}
