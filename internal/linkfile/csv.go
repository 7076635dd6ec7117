package linkfile

import (
	"bytes"
	"fmt"
	"io"
	"strings"
)

// csvScanner splits a table into cells. encoding/csv will not do: it either
// refuses 12" in a bare cell or lets an unclosed quote swallow the rows after
// it, has no bound on a row, and knows no line that ends in CR alone.
type csvScanner struct {
	*cursor
	separator int
	buffer    []byte
	rowStart  int  // the value of taken
	ended     bool // the last row had a line end
}

// row returns the next row that has any text, and io.EOF after the last.
func (s *csvScanner) row() (rawRow, error) {
	for {
		s.skip(byteOrderMark)
		if err := s.refuseCutOff(); err != nil {
			return rawRow{}, err
		}
		if s.peek() == endOfText {
			return rawRow{}, s.failure(io.EOF)
		}
		if s.at(codeFence) {
			s.skipLine()
			continue
		}
		row := rawRow{line: s.line, cells: make([]string, 0, 16)}
		s.rowStart = s.taken
		for end := s.separator; end == s.separator; {
			var cell string
			var err error
			if cell, end, err = s.cell(); err != nil || s.err != nil {
				return rawRow{}, s.failure(err)
			}
			row.cells = append(row.cells, cell)
			s.ended = end == '\n'
		}
		if width(row.cells) > 0 {
			return row, nil
		}
	}
}

// failure prefers the error of the file to what its sudden end looked like.
func (s *csvScanner) failure(err error) error {
	if s.err != nil {
		return s.err
	}
	return err
}

// cell returns the next cell and what ended it. Only quotes keep spaces at its edges.
func (s *csvScanner) cell() (cell string, end int, err error) {
	s.buffer = s.buffer[:0]
	line := s.line
	for s.peek() == ' ' {
		s.next()
	}
	quoted := s.peek() == '"'
	if quoted {
		if err := s.quoted(); err != nil {
			return "", 0, err
		}
	}
	inside := len(s.buffer)
	for end = s.next(); ; end = s.next() {
		if s.taken-s.rowStart > maxRowBytes {
			return "", 0, fmt.Errorf("line %d is longer than %d bytes: is this a table?", line, maxRowBytes)
		}
		if end == s.separator || end == '\n' || end == endOfText {
			break
		}
		s.buffer = append(s.buffer, byte(end))
	}
	after := bytes.TrimSpace(s.buffer[inside:])
	switch {
	case !quoted:
		return string(after), end, nil
	case len(after) == 0:
		return string(s.buffer[:inside]), end, nil
	case bytes.IndexByte(s.buffer[:inside], '\n') >= 0:
		return "", 0, unclosedQuote(line)
	}
	// As in `"Best" offer`: the quotes were part of the text.
	return `"` + string(s.buffer[:inside]) + `"` + string(s.buffer[inside:]), end, nil
}

func (s *csvScanner) quoted() error {
	line := s.line
	s.next()
	for {
		b := s.next()
		switch {
		case b == endOfText || s.taken-s.rowStart > maxRowBytes:
			return unclosedQuote(line)
		case b == '"' && s.peek() != '"':
			return nil
		case b == '"':
			s.next()
		}
		s.buffer = append(s.buffer, byte(b))
	}
}

func unclosedQuote(line int) error {
	return fmt.Errorf("line %d opens a quote that is not closed, so the rows after it cannot be told apart: mend it, or export again if the file was cut off", line)
}

// width is the number of cells up to the last that has text.
func width(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}
