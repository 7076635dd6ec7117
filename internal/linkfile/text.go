package linkfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// text is a file that can be read again and again as UTF-8.
type text struct {
	file       io.ReaderAt
	start, end int64
	name       string
	encoding   encoding.Encoding // nil for UTF-8, whose damaged bytes must reach the row that has them
}

func decodeText(r io.ReaderAt, size int64, named string) (*text, error) {
	head, err := io.ReadAll(io.NewSectionReader(r, 0, min(size, 512)))
	if err != nil {
		return nil, err
	}
	if err := refuseBinary(head); err != nil {
		return nil, err
	}
	t := &text{file: r, end: size, name: "UTF-8"}
	if t.readMark(head) {
		return t, nil
	}
	if named != "" {
		if t.encoding, err = htmlindex.Get(named); err != nil {
			return nil, fmt.Errorf("unknown encoding %q: try a name like utf-8, windows-1251 or shift_jis", named)
		}
		if t.name = named; t.encoding == unicode.UTF8 {
			t.encoding = nil
		}
		return t, nil
	}
	// UTF-16 without a mark shows in the zero halves of its ASCII letters.
	if bytes.Count(head, []byte{0}) > len(head)/4 {
		order := unicode.Endianness(bytes.IndexByte(head, 0)%2 == 1)
		t.name, t.encoding = "UTF-16", unicode.UTF16(order, unicode.IgnoreBOM)
		return t, nil
	}
	return t, t.chooseByContent()
}

func refuseBinary(head []byte) error {
	for magic, cure := range map[string]string{
		"PK\x03\x04":       "a workbook or a ZIP archive: save the sheet as CSV, or unpack it",
		"\xd0\xcf\x11\xe0": "an Excel workbook: save the sheet as CSV",
		"\x1f\x8b":         "compressed: pipe it through gunzip",
		"\x28\xb5\x2f\xfd": "compressed: pipe it through zstd -d",
		"SQLite format 3":  "an SQLite database: export its table of links as CSV",
	} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return errors.New("the file is " + cure)
		}
	}
	return nil
}

// readMark takes the encoding from a byte order mark, if there is one.
func (t *text) readMark(head []byte) bool {
	for _, known := range []struct {
		mark, name string
		encoding   encoding.Encoding
	}{
		{"\xef\xbb\xbf", "UTF-8", nil},
		{"\xff\xfe\x00\x00", "UTF-32", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
		{"\x00\x00\xfe\xff", "UTF-32", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
		{"\xff\xfe", "UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
		{"\xfe\xff", "UTF-16", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
	} {
		if bytes.HasPrefix(head, []byte(known.mark)) {
			t.start, t.name, t.encoding = int64(len(known.mark)), known.name, known.encoding
			return true
		}
	}
	return false
}

// chooseByContent tells UTF-8 from Windows-1252. It reads the whole file, since
// the only accent may be in the last row.
func (t *text) chooseByContent() error {
	const (
		longestWesternRun = 3                                          // of letters outside ASCII
		neverInAWord      = "\x81\x87\x88\x8a\x8d\x8e\x8f\x90\x9d\x9f" // in Windows-1252, after a small letter
	)
	var sound, stray, foreign, run int
	var previous rune
	for in := t.open(); ; {
		r, size, err := in.ReadRune()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		switch {
		case size > 1:
			sound++
		case r == utf8.RuneError:
			_ = in.UnreadRune()
			b, _ := in.ReadByte()
			stray++
			if run++; run > longestWesternRun || 'a' <= previous && previous <= 'z' && strings.IndexByte(neverInAWord, b) >= 0 {
				foreign++
			}
		default:
			run = 0
		}
		previous = r
	}
	switch {
	case stray <= sound && foreign*2 <= sound: // UTF-8; rows with stray bytes are reported
	case foreign*20 > stray || sound*4 > stray:
		return errors.New("the file is neither UTF-8 nor Windows-1252 throughout: save it as UTF-8, or name its encoding with --encoding")
	default:
		t.name, t.encoding = "Windows-1252", charmap.Windows1252
	}
	return nil
}

func (t *text) open() *bufio.Reader {
	var r io.Reader = io.NewSectionReader(t.file, t.start, t.end-t.start)
	if t.encoding != nil {
		r = t.encoding.NewDecoder().Reader(r)
	}
	return bufio.NewReaderSize(r, readBufferLen)
}

// sample returns the start of the text, from which its format is judged.
func (t *text) sample() (string, error) {
	head, err := io.ReadAll(io.LimitReader(t.open(), sampleBytes))
	if err == nil && len(bytes.TrimSpace(head)) == 0 && len(head) < sampleBytes {
		err = errors.New("the file is empty")
	}
	return string(head), err
}

// cursor reads bytes and counts lines. It gives every kind of line end as '\n'.
type cursor struct {
	in    *bufio.Reader
	line  int
	taken int   // bytes read so far
	err   error // why the text ended, unless it was the end of the file
}

const endOfText = -1

func newCursor(in *bufio.Reader) *cursor { return &cursor{in: in, line: 1} }

func (c *cursor) peek() int {
	b, err := c.in.ReadByte()
	if err != nil {
		if !errors.Is(err, io.EOF) {
			c.err = err
		}
		return endOfText
	}
	_ = c.in.UnreadByte()
	if b == '\r' {
		return '\n'
	}
	return int(b)
}

func (c *cursor) next() int {
	b, err := c.in.ReadByte()
	if err != nil {
		if !errors.Is(err, io.EOF) {
			c.err = err
		}
		return endOfText
	}
	c.taken++
	if b == '\r' {
		c.skip("\n")
		b = '\n'
	}
	if b == '\n' {
		c.line++
	}
	return int(b)
}

// at says whether the text goes on with prefix.
func (c *cursor) at(prefix string) bool {
	ahead, err := c.in.Peek(len(prefix))
	if err != nil && !errors.Is(err, io.EOF) {
		c.err = err
	}
	return string(ahead) == prefix
}

// skip passes prefix, if the text goes on with it.
func (c *cursor) skip(prefix string) bool {
	if !c.at(prefix) {
		return false
	}
	_, _ = c.in.Discard(len(prefix))
	return true
}

func (c *cursor) skipLine() {
	for b := c.next(); b != '\n' && b != endOfText; b = c.next() {
	}
}

// Left in the middle of a file by joining files, and around it by copying from a chat or a README.
const (
	byteOrderMark = "\ufeff"
	codeFence     = "```"
)

// refuseCutOff fails at the line that ends an export which was cut off.
func (c *cursor) refuseCutOff() error {
	if c.at(cutOffLine) {
		return fmt.Errorf("line %d: this export was cut off and lacks links: export again", c.line)
	}
	return nil
}
