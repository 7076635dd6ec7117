package clicks

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"time"

	"github.com/oschwald/maxminddb-golang/v2"
)

const (
	maxGeoIPBytes   = 512 << 20
	geoIPCheckEvery = time.Minute
)

// country is an ISO 3166 code. The zero value is unknown.
type country [2]byte

// parseCountry accepts two letters in either case. XX and ZZ are how proxies say "unknown".
func parseCountry(code string) country {
	if len(code) != 2 {
		return country{}
	}
	const caseBit = 'a' - 'A'
	c := country{code[0] &^ caseBit, code[1] &^ caseBit}
	if min(c[0], c[1]) < 'A' || max(c[0], c[1]) > 'Z' || c == (country{'X', 'X'}) || c == (country{'Z', 'Z'}) {
		return country{}
	}
	return c
}

func (c country) String() string {
	if c == (country{}) {
		return ""
	}
	return string(c[:])
}

// countries looks addresses up in a database in the MaxMind format. The file is read into memory
// and not mapped: copying a new one over a mapped file would crash the node.
type countries struct {
	path    string
	logger  *slog.Logger
	reader  *maxminddb.Reader
	seen    os.FileInfo // of the last attempt to load
	checked time.Time
}

func openCountries(path string, logger *slog.Logger) (*countries, error) {
	c := &countries{path: path, logger: logger, checked: time.Now()}
	if err := c.load(); err != nil {
		return nil, fmt.Errorf("read the country database %s: %w; give --geoip-file an unpacked .mmdb file", path, err)
	}
	return c, nil
}

// load reads the file if it has changed.
func (c *countries) load() error {
	info, err := os.Stat(c.path)
	if err != nil {
		return err
	}
	if c.seen != nil && info.Size() == c.seen.Size() && info.ModTime().Equal(c.seen.ModTime()) {
		return nil
	}
	c.seen = info
	if !info.Mode().IsRegular() {
		return errors.New("not a file")
	}
	if info.Size() > maxGeoIPBytes {
		return fmt.Errorf("larger than %d MB", maxGeoIPBytes>>20)
	}
	data, err := os.ReadFile(c.path)
	if err != nil {
		return err
	}
	reader, err := maxminddb.OpenBytes(data)
	if err != nil {
		return err
	}
	c.reader = reader
	return nil
}

// refresh picks up a renewed file. The old one serves on if the new one is unusable.
func (c *countries) refresh() {
	if time.Since(c.checked) < geoIPCheckEvery {
		return
	}
	c.checked = time.Now()
	if err := c.load(); err != nil {
		c.logger.Warn("cannot reload the country database; keeping the old one", "file", c.path, "error", err)
	}
}

// lookUp knows the layouts of MaxMind and DB-IP (country.iso_code), and the flat ones of IPinfo and
// others (country_code, country).
func (c *countries) lookUp(addr netip.Addr) country {
	record := c.reader.Lookup(addr)
	if !record.Found() {
		return country{}
	}
	for _, path := range [][]any{{"country", "iso_code"}, {"country_code"}, {"country"}} {
		var code string
		if err := record.DecodePath(&code, path...); err == nil && code != "" {
			return parseCountry(code)
		}
	}
	return country{}
}
