package linkfile

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

const maxJSONDepth = 64

// jsonScanner reads JSON piece by piece. Unlike encoding/json it knows its line,
// holds no more than one value, and forgives comments and a comma after the last item.
type jsonScanner struct {
	*cursor
	oneLine bool // JSON Lines: a line end closes the value, so a broken line costs only itself
	depth   int
	buffer  []byte
}

// space passes white space and comments, and returns the byte after them.
func (s *jsonScanner) space() int {
	for {
		switch b := s.peek(); {
		case b == '\n' && s.oneLine && s.depth > 0:
			return b
		case b == ' ' || b == '\t' || b == '\n':
			s.next()
		case b == '/' && s.at("//") && (!s.oneLine || s.depth == 0), b == '`' && s.depth == 0 && s.at(codeFence):
			s.skipLine()
		case s.depth == 0 && s.skip(byteOrderMark):
		default:
			return b
		}
	}
}

func (s *jsonScanner) unexpected(wanted string) error {
	switch b := s.peek(); b {
	case endOfText:
		return fmt.Errorf("the file ends where JSON needs %s: it was probably cut off", wanted)
	case '\n':
		return fmt.Errorf("the line ends where JSON needs %s", wanted)
	default:
		return fmt.Errorf("%q stands where JSON needs %s", rune(b), wanted)
	}
}

// items reads an array or an object, calling item at the start of each element or member.
func (s *jsonScanner) items(closer byte, item func() error) error {
	if s.depth++; s.depth > maxJSONDepth {
		return fmt.Errorf("the JSON is nested over %d deep", maxJSONDepth)
	}
	s.next()
	for s.space() != int(closer) {
		if err := item(); err != nil {
			return err
		}
		if b := s.space(); b == ',' {
			s.next()
		} else if b != int(closer) {
			return s.unexpected(fmt.Sprintf("',' or '%c'", closer))
		}
	}
	s.next()
	s.depth--
	return nil
}

// key reads a member's name and its colon.
func (s *jsonScanner) key() (string, error) {
	if s.space() != '"' {
		return "", s.unexpected("a key in quotes")
	}
	key, err := s.quoted()
	if err != nil {
		return "", err
	}
	if s.space() != ':' {
		return "", s.unexpected("':'")
	}
	s.next()
	return key, nil
}

// scalar reads a string, or a number or keyword as it is spelt. null is empty.
func (s *jsonScanner) scalar() (string, error) {
	if s.space() == '"' {
		return s.quoted()
	}
	const longestLiteral = 400
	s.buffer = s.buffer[:0]
	for b := s.peek(); b > ' ' && strings.IndexByte(`,:]}[{"/`, byte(b)) < 0 && len(s.buffer) < longestLiteral; b = s.peek() {
		s.buffer = append(s.buffer, byte(s.next()))
	}
	switch literal := string(s.buffer); {
	case literal == "":
		return "", s.unexpected("a value")
	case literal == "null" || literal == "NaN":
		return "", nil
	case !json.Valid(s.buffer):
		return "", fmt.Errorf("%s is no JSON value", quote(literal))
	default:
		return literal, nil
	}
}

func (s *jsonScanner) quoted() (string, error) {
	s.buffer = append(s.buffer[:0], byte(s.next()))
	escaped, afterBackslash := false, false
	for {
		if b := s.peek(); b == endOfText || b == '\n' {
			return "", s.unexpected("a closing quote")
		}
		if len(s.buffer) > maxRowBytes {
			return "", fmt.Errorf("a string is longer than %d bytes", maxRowBytes)
		}
		b := byte(s.next())
		s.buffer = append(s.buffer, b)
		if b == '"' && !afterBackslash {
			break
		}
		afterBackslash = b == '\\' && !afterBackslash
		escaped = escaped || afterBackslash
	}
	// Unmarshal would hide damaged bytes from the row, which reports them.
	if !escaped || !utf8.Valid(s.buffer) {
		return string(s.buffer[1 : len(s.buffer)-1]), nil
	}
	var value string
	if err := json.Unmarshal(s.buffer, &value); err != nil {
		return "", fmt.Errorf("a string is not JSON: %w", err)
	}
	return value, nil
}
