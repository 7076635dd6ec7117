package ratelimit

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"testing"
	"time"
)

var (
	hall    = netip.MustParseAddr("198.51.100.7")
	scanner = netip.MustParseAddr("203.0.113.9")
)

func admitted(v *Visits, client netip.Addr, n int, at time.Time) (count int) {
	for range n {
		if limit, _ := v.Admit(client, at); limit == None {
			count++
		}
	}
	return count
}

func TestBurstIsTenSecondsAndRefillsAtTheRate(t *testing.T) {
	v := NewVisits(5, 0)
	now := time.Now()
	if got := admitted(v, hall, 80, now); got != 50 {
		t.Errorf("a rested client got %d, want 50", got)
	}
	if limit, wait := v.Admit(hall, now); limit != Resolve || wait != 200*time.Millisecond {
		t.Errorf("refused by %d for %v, want the resolve limit for 200ms", limit, wait)
	}
	if got := admitted(v, hall, 80, now.Add(2*time.Second)); got != 10 {
		t.Errorf("two seconds later it got %d, want 10", got)
	}
	if got := admitted(v, hall, 80, now.Add(time.Hour)); got != 50 {
		t.Errorf("an hour later it got %d, want 50", got)
	}
}

func TestZeroIsOff(t *testing.T) {
	v, now := NewVisits(0, 0), time.Now()
	for i := range 1000 {
		v.Missed(hall, strconv.Itoa(i), now)
	}
	if got := admitted(v, hall, 100_000, now); got != 100_000 {
		t.Errorf("admitted %d of 100000", got)
	}
	if got, _ := NewCreates(0).Take("ann", hall, 0, 5000, now); got != 5000 {
		t.Errorf("granted %d of 5000", got)
	}
}

func TestAClientIsAnAddressOrASlash64(t *testing.T) {
	for _, c := range []struct {
		first, second string
		same          bool
	}{
		{"2001:db8:1:2::1", "2001:db8:1:2:ffff::9", true},
		{"2001:db8:1:2::1", "2001:db8:1:3::1", false},
		{"192.0.2.1", "::ffff:192.0.2.1", true},
		{"::ffff:192.0.2.1", "::ffff:192.0.2.2", false},
	} {
		v, now := NewVisits(1, 0), time.Now()
		admitted(v, netip.MustParseAddr(c.first), 10, now)
		if same := admitted(v, netip.MustParseAddr(c.second), 1, now) == 0; same != c.same {
			t.Errorf("%s and %s share a limit: %v, want %v", c.first, c.second, same, c.same)
		}
	}
}

func TestALectureHallIsNeverRefused(t *testing.T) {
	v, start := NewVisits(2000, 20), time.Now()
	for i := range 1400 * 120 {
		now := start.Add(time.Duration(i) * time.Second / 1400)
		if limit, _ := v.Admit(hall, now); limit != None {
			t.Fatalf("request %d was refused by limit %d", i, limit)
		}
		if i%2 == 0 {
			v.Missed(hall, "mistyped", now)
		}
	}
}

func TestAScanIsHeldToTheMissRateHoweverParallel(t *testing.T) {
	for _, parallel := range []int{1, 500} {
		v, start, tried := NewVisits(2000, 20), time.Now(), 0
		for now := start; now.Before(start.Add(100 * time.Second)); now = now.Add(10 * time.Millisecond) {
			for range admitted(v, scanner, parallel, now) {
				tried++
				v.Missed(scanner, strconv.Itoa(tried), now)
			}
		}
		if want := 200 + 20*100; tried < want-20 || tried > want+parallel {
			t.Errorf("%d at a time: tried %d codes, want about %d", parallel, tried, want)
		}
	}
}

func TestTheMissLimitRefusesEveryVisitUntilItsWaitIsOver(t *testing.T) {
	v, now := NewVisits(2000, 20), time.Now()
	for i := range 200 {
		v.Missed(scanner, strconv.Itoa(i), now)
	}
	limit, wait := v.Admit(scanner, now)
	if limit != Miss || wait != time.Second {
		t.Fatalf("refused by %d for %v, want the miss limit for 1s", limit, wait)
	}
	if admitted(v, scanner, 1, now.Add(wait-1)) != 0 || admitted(v, scanner, 1, now.Add(wait)) != 1 {
		t.Error("the wait is not the time that it stays refused")
	}
	if admitted(v, hall, 1, now) != 1 {
		t.Error("another client was refused")
	}
}

func TestTenMillionAddressesAllocateNothingAndFreeNoScanner(t *testing.T) {
	v, now := NewVisits(2000, 20), time.Now()
	for i := range 200 {
		v.Missed(scanner, strconv.Itoa(i), now)
	}
	next, refused := uint32(0), 0
	// AllocsPerRun runs once more than it is told to.
	allocations := testing.AllocsPerRun(9, func() {
		for range 1_000_000 {
			next++
			var bytes [4]byte
			binary.BigEndian.PutUint32(bytes[:], next)
			refused += 1 - admitted(v, netip.AddrFrom4(bytes), 1, now)
			if next%16 == 0 {
				v.Missed(netip.AddrFrom4(bytes), "nothing", now)
			}
		}
	})
	if allocations != 0 || refused != 0 {
		t.Errorf("%v allocations and %d newcomers refused, want none", allocations, refused)
	}
	if limit, _ := v.Admit(scanner, now); limit != Miss {
		t.Error("the flood made the limiter forget the scanner")
	}
}

func TestCreatesAreLimitedBySubjectAndByAddress(t *testing.T) {
	c, now := NewCreates(2), time.Now()
	for _, step := range []struct {
		why, subject string
		client       netip.Addr
		n, want      int
	}{
		{"a batch gets what is left", "ann", hall, 30, 20},
		{"a new address does not help the subject", "ann", scanner, 1, 0},
		{"a new subject does not help the address", "bob", hall, 1, 0},
		{"those refusals cost the other party nothing", "bob", scanner, 20, 20},
	} {
		got, wait := c.Take(step.subject, step.client, 0, step.n, now)
		if got != step.want || (wait > 0) != (got < step.n) {
			t.Errorf("%s: granted %d with wait %v, want %d", step.why, got, wait, step.want)
		}
	}
}

func TestATokensOwnRateIsItsOwn(t *testing.T) {
	for _, c := range []struct{ nodeRate, ownRate, want, wantNeighbour int }{
		{100, 1, 10, 990},
		{0, 1, 10, 5000},
		{100, 200, 2000, 0},
	} {
		limiter, now := NewCreates(c.nodeRate), time.Now()
		got, _ := limiter.Take("ann", hall, c.ownRate, 5000, now)
		neighbour, _ := limiter.Take("bob", hall, 0, 5000, now)
		if got != c.want || neighbour != c.wantNeighbour {
			t.Errorf("%+v: the token got %d and its neighbour %d", c, got, neighbour)
		}
	}
}

func BenchmarkAdmit(b *testing.B) {
	v, now := NewVisits(1e9, 20), time.Now()
	b.ReportAllocs()
	for b.Loop() {
		v.Admit(hall, now)
	}
}
