package ratelimit

import (
	"net/netip"
	"strings"
	"testing"
)

func testProxies(t testing.TB) Proxies {
	proxies, err := ParseProxies([]string{"loopback", " 10.1.0.0/16", "192.0.2.1"})
	if err != nil {
		t.Fatal(err)
	}
	return proxies
}

func TestForwardedForIsReadFromTheRight(t *testing.T) {
	proxies := testProxies(t)
	for _, c := range []struct {
		peer, header, want string
		overlooked         bool
	}{
		{"127.0.0.1", "", "127.0.0.1", false},
		{"::ffff:127.0.0.1", "198.51.100.7", "198.51.100.7", false},
		{"::1", "1.1.1.1, 198.51.100.7", "198.51.100.7", false},
		{"127.0.0.1", "1.1.1.1,198.51.100.7,\t10.1.2.3 , 192.0.2.1", "198.51.100.7", false},
		{"127.0.0.1", "198.51.100.7:4711", "198.51.100.7", false},
		{"127.0.0.1", "[2001:db8::1]:4711", "2001:db8::1", false},
		{"127.0.0.1", "2001:db8::1", "2001:db8::1", false},
		{"127.0.0.1", "1.1.1.1, unknown", "127.0.0.1", false},
		{"127.0.0.1", "10.1.0.9", "10.1.0.9", false},
		{"203.0.113.9", "1.1.1.1", "203.0.113.9", false},
		{"10.2.0.1", "1.1.1.1", "10.2.0.1", true},
		{"fd00::1", "1.1.1.1", "fd00::1", true},
		{"100.64.3.3", "1.1.1.1", "100.64.3.3", true},
		{"10.2.0.1", "", "10.2.0.1", false},
	} {
		peer := netip.MustParseAddr(c.peer)
		if got := proxies.Client(peer, c.header).String(); got != c.want {
			t.Errorf("%s with %q is %s, want %s", c.peer, c.header, got, c.want)
		}
		if got := proxies.Overlooked(peer, c.header); got != c.overlooked {
			t.Errorf("%s with %q overlooked: %v", c.peer, c.header, got)
		}
		if c.want == "198.51.100.7" && testing.AllocsPerRun(10, func() { proxies.Client(peer, c.header) }) != 0 {
			t.Errorf("reading %q allocates", c.header)
		}
	}
}

func TestABadNetworkIsNamed(t *testing.T) {
	if _, err := ParseProxies([]string{"10.0.0.0/33"}); err == nil || !strings.Contains(err.Error(), "10.0.0.0/33") {
		t.Errorf("got %v", err)
	}
}

func FuzzAForgedHeaderBuysNothing(f *testing.F) {
	for _, seed := range []string{"", ",", "127.0.0.1", "[::1", "1.1.1.1:1, [fe80::1%eth0]:2", "\x00,,%"} {
		f.Add(seed)
	}
	proxies, proxy := testProxies(f), netip.MustParseAddr("10.1.0.1")
	f.Fuzz(func(t *testing.T, forged string) {
		if got := proxies.Client(scanner, forged); got != scanner {
			t.Errorf("sent directly, it made the client %s", got)
		}
		if got := proxies.Client(proxy, forged+", "+scanner.String()); got != scanner {
			t.Errorf("sent through a proxy, it made the client %s", got)
		}
		if got := proxies.Client(proxy, forged); !got.IsValid() || got.Zone() != "" {
			t.Errorf("sent by a proxy, it made the client %s", got)
		}
	})
}
