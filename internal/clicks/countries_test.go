package clicks

import (
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The MaxMind DB format: a byte of type and size, then the value.
func mmdbText(s string) string { return string([]byte{0x40 | byte(len(s))}) + s }
func mmdbUint(n byte) string   { return string([]byte{0xa1, n}) }
func mmdbMap(pairs ...string) string {
	encoded := string([]byte{0xe0 | byte(len(pairs)/2)})
	for i := 0; i < len(pairs); i += 2 {
		encoded += mmdbText(pairs[i]) + pairs[i+1]
	}
	return encoded
}

func nestedRecord(code string) string {
	return mmdbMap("continent", mmdbMap("code", mmdbText("EU")), "country", mmdbMap("iso_code", mmdbText(code)))
}

// geoIP is an IPv4 database of one node: 128.0.0.0/1 has the record, the other half has none.
func geoIP(record string) []byte {
	const tree = "\x00\x00\x01" + "\x00\x00\x11"
	return []byte(tree + strings.Repeat("\x00", 16) + record + "\xab\xcd\xefMaxMind.com" + mmdbMap(
		"binary_format_major_version", mmdbUint(2), "database_type", mmdbText("Test"),
		"ip_version", mmdbUint(4), "node_count", mmdbUint(1), "record_size", mmdbUint(24)))
}

func writeGeoIP(t testing.TB, record string) string {
	path := filepath.Join(t.TempDir(), "countries.mmdb")
	if err := os.WriteFile(path, geoIP(record), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCountries(t *testing.T) {
	for name, record := range map[string]string{
		"nested":       nestedRecord("SE"),
		"country_code": mmdbMap("country", mmdbText("Sweden"), "country_code", mmdbText("SE")),
		"flat":         mmdbMap("country", mmdbText("SE")),
	} {
		c := paused(t, Config{GeoIPFile: writeGeoIP(t, record)})
		visits := []struct{ addr, header, want string }{
			{"192.0.2.1", "", "SE"}, {"::ffff:192.0.2.1", "", "SE"}, {"10.0.0.1", "", ""}, {"2001:db8::1", "", ""}, {"", "", ""},
			{"192.0.2.1", "nz", "NZ"}, {"192.0.2.1", "T1", "SE"}, {"10.0.0.1", "é", ""},
		}
		for i, v := range visits {
			addr, _ := netip.ParseAddr(v.addr)
			c.Record(Target{ID: 1}, Visit{Addr: addr, Country: v.header}, noon.Add(time.Duration(i)*time.Minute))
		}
		for i, row := range drain(t, c).rows()[:len(visits)] {
			if row.Country != visits[i].want {
				t.Errorf("%s: %v gives %q", name, visits[i], row.Country)
			}
		}
	}
}

func TestARenewedDatabaseIsPickedUp(t *testing.T) {
	path := writeGeoIP(t, nestedRecord("SE"))
	db, err := openCountries(path, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		content []byte
		want    string
	}{{[]byte("half a download"), "SE"}, {geoIP(nestedRecord("NO")), "NO"}} {
		if err := os.WriteFile(path, step.content, 0o600); err != nil {
			t.Fatal(err)
		}
		db.checked = time.Time{}
		db.refresh()
		if got := db.lookUp(netip.MustParseAddr("192.0.2.1")).String(); got != step.want {
			t.Errorf("got %q, want %q", got, step.want)
		}
	}
}

func TestUnusableSettingsAreRefused(t *testing.T) {
	dir := t.TempDir()
	text := filepath.Join(dir, "text")
	if err := os.WriteFile(text, []byte("1.0.0.0,AU\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, configs := range map[string][]Config{
		"--geoip-file": {{GeoIPFile: text}, {GeoIPFile: dir}, {GeoIPFile: text + ".missing"}},
		"--click-log":  {{LogDir: text}},
		"at least 32":  {{MemoryBytes: 1 << 20}},
	} {
		for _, cfg := range configs {
			if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: %v", cfg, err)
			}
		}
	}
}
