package blocklist

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on one feed.
const (
	maxFeedBytes = 1 << 30 // as fetched, and again once unpacked
	maxEntries   = 10_000_000
	maxLineBytes = 1 << 20
	maxRowLines  = 100 // of one row of a table

	// A few lines of prose may stand above the entries. Where more lines than
	// that outnumber them, the file is something else, or in a form not known here.
	maxTitleLines = 5
)

// parser reads a feed line by line. Each line is judged by its own shape, so
// there is no format to name, until a header with a known column starts a table.
type parser struct {
	list      *List
	separator byte // of the table; 0 outside one
	column    int
	row       string // a table's row so far, while a quoted cell goes on over several lines
	rowLines  int
	started   bool
}

// parse reads a whole feed, and tells whether its last line was finished.
func parse(source io.Reader) (list *List, endsInBreak bool, err error) {
	text, err := decode(source)
	if err != nil {
		return nil, false, err
	}
	p := parser{list: &List{seed: maphash.MakeSeed()}}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLineBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
			endsInBreak = true
			return end + 1, data[:end], nil
		}
		if atEOF && len(data) > 0 {
			endsInBreak = false
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	for size := 0; lines.Scan(); {
		if size += len(lines.Bytes()) + 1; size > maxFeedBytes || p.list.entries > maxEntries {
			return nil, false, fmt.Errorf("it is over %d MiB or %d entries", maxFeedBytes>>20, maxEntries)
		}
		if err := p.line(strings.TrimFunc(lines.Text(), isPadding)); err != nil {
			return nil, false, err
		}
	}
	return p.list, endsInBreak, p.finish(lines.Err())
}

func isPadding(r rune) bool { return r <= ' ' && r != '\t' || r == '\u00a0' || r == '\ufeff' }

// decode unpacks gzip and turns UTF-16 into UTF-8.
func decode(source io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(source)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("it is damaged gzip: %w", err)
		}
		buffered = bufio.NewReader(unpacked)
	}
	var unmarked transform.Transformer = transform.Nop
	switch start, _ := buffered.Peek(2); bytes.IndexByte(start, 0) {
	case 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.NewReader(buffered, unicode.BOMOverride(unmarked)), nil
}

func (p *parser) finish(readErr error) error {
	switch list := p.list; {
	case errors.Is(readErr, bufio.ErrTooLong):
		return fmt.Errorf("it has a line of over %d KiB", maxLineBytes>>10)
	case readErr != nil:
		return fmt.Errorf("it is damaged or cut short: %w", readErr)
	case p.row != "":
		return errors.New("it is cut short, inside a quoted cell")
	case list.entries == 0 && list.skipped == 0:
		return errors.New("it is empty")
	case list.entries == 0 || list.skipped > list.entries+maxTitleLines:
		return fmt.Errorf("its lines hold neither a host nor a URL (%d of %d); a table needs a header with a column named url, domain or host", list.skipped, list.skipped+list.entries)
	}
	p.list.hosts.seal()
	p.list.urls.seal()
	p.list.urlHosts.seal()
	return nil
}

func (p *parser) line(line string) error {
	bare := strings.Trim(line, "\t ,;")
	if bare == "" {
		return nil
	}
	if !p.started {
		p.started = true
		switch {
		case bare[0] == '<':
			return errors.New("it is an HTML or XML page, not a feed")
		case bare[0] == '{' || bare == "[" || strings.HasPrefix(bare, "[{") || strings.HasPrefix(bare, `["`):
			return errors.New("it is JSON; use the feed's text or CSV form")
		}
	}
	switch {
	case p.row == "" && p.list.entries < maxTitleLines && p.header(line):
		p.list.skipped = 0
	// What looked like a header may have been a remark, so a line of one cell is no row.
	case p.row != "" || p.separator != 0 && strings.IndexByte(line, p.separator) >= 0:
		return p.tableLine(line)
	case !p.freeLine(bare):
		p.list.skipped++
	}
	return nil
}

// header reports whether the line starts a table. Some feeds hide theirs in a comment.
func (p *parser) header(line string) bool {
	if strings.Contains(line, "://") {
		return false
	}
	line = strings.ToLower(strings.TrimLeft(line, "# "))
	for _, names := range [][]string{{"url", "urls"}, {"domain", "host", "hostname", "ioc_value", "indicator"}} {
		for _, separator := range []byte(",;\t|") {
			cells := splitRow(line, separator)
			if column := slices.IndexFunc(cells, func(cell string) bool { return slices.Contains(names, cell) }); column >= 0 && len(cells) > 1 {
				p.separator, p.column = separator, column
				return true
			}
		}
	}
	return false
}

func (p *parser) tableLine(line string) error {
	if p.row == "" && strings.HasPrefix(line, "#") {
		return nil
	}
	p.row += line
	if p.rowLines++; p.rowLines > maxRowLines {
		return errors.New("it has a quoted cell that never ends")
	}
	cells := splitRow(p.row, p.separator)
	if cells == nil {
		return nil
	}
	p.row, p.rowLines = "", 0
	if p.column >= len(cells) || !p.list.addEntry(cells[p.column]) {
		p.list.skipped++
	}
	return nil
}

// splitRow returns the cells of a CSV row, or nil if a quoted cell is still open.
// encoding/csv cannot take over in the middle of a stream that is read by lines.
func splitRow(row string, separator byte) []string {
	var cells []string
	for more := true; more; {
		var cell, rest string
		if row = strings.TrimLeft(row, " "); strings.HasPrefix(row, `"`) {
			end := closingQuote(row)
			if end < 0 {
				return nil
			}
			cell, row = strings.ReplaceAll(row[1:end], `""`, `"`), row[end+1:]
		}
		rest, row, more = strings.Cut(row, string(separator))
		cells = append(cells, strings.TrimSpace(cell+rest))
	}
	return cells
}

func closingQuote(quoted string) int {
	for i := 1; i < len(quoted); i++ {
		if quoted[i] != '"' {
			continue
		}
		if i+1 == len(quoted) || quoted[i+1] != '"' {
			return i
		}
		i++
	}
	return -1
}

// freeLine reads a line outside a table, and reports whether it was understood.
func (p *parser) freeLine(line string) bool {
	if len(line) > 2 && line[0] == '"' && closingQuote(line) == len(line)-1 { // from a spreadsheet of one column
		line = strings.ReplaceAll(line[1:len(line)-1], `""`, `"`)
	}
	words := strings.Fields(line)
	if comment := slices.IndexFunc(words, isComment); comment >= 0 {
		words = words[:comment]
	}
	switch {
	case len(words) == 0 || strings.HasPrefix(line, "[Adblock") || strings.HasPrefix(line, "@@") || isCosmeticRule(words[0]):
		return true
	case strings.HasPrefix(line, "||"):
		return p.adblockRule(words[0])
	case len(words) == 1:
		return p.list.addEntry(words[0])
	case strings.Contains(words[0], "://"): // a URL and a remark, or a URL with a space in it
		p.list.addEntry(strings.Join(words, " "))
		return p.list.addEntry(words[0])
	}
	return p.hostsLine(words)
}

func isComment(word string) bool {
	return word[0] == '#' || word[0] == '!' || word[0] == ';' || strings.HasPrefix(word, "//")
}

// isCosmeticRule spots "host##.banner" and its kin, which hide part of a good page.
func isCosmeticRule(word string) bool {
	before, _, found := strings.Cut(word, "#")
	return found && !strings.Contains(before, "/")
}

// adblockRule reads "||host^" and "||host/path^". A rule that holds only on some
// pages or for some content says nothing against a link, and is passed over.
func (p *parser) adblockRule(rule string) bool {
	pattern, options, _ := strings.Cut(rule[len("||"):], "$")
	for option := range strings.SplitSeq(options, ",") {
		if !slices.Contains([]string{"", "all", "doc", "document", "important"}, option) {
			return true
		}
	}
	pattern = strings.TrimRight(pattern, "^|")
	return strings.ContainsAny(pattern, "*^") || p.list.addEntry(pattern)
}

// hostsLine reads a line of a hosts file. Only names sent to nowhere are blocked.
func (p *parser) hostsLine(words []string) bool {
	address, err := netip.ParseAddr(words[0])
	if err != nil {
		return false
	}
	if address.IsUnspecified() || address.IsLoopback() {
		for _, name := range words[1:] {
			if name != words[0] && !strings.HasSuffix(name, ".localdomain") {
				p.list.addEntry(name)
			}
		}
	}
	return true
}
