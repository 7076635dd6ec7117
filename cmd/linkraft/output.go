package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"
)

// rowsAligned is how many rows of a table are held back to align their columns.
const rowsAligned = 1000

// print writes value as JSON if that was asked for, and otherwise lets forPeople write.
func (r *remote) print(std *streams, value any, forPeople func(*table)) error {
	if r.JSON {
		return printJSON(std.out, value)
	}
	t := newTable(std.out)
	forPeople(t)
	return t.flush()
}

// printDone reports a change: value for programs, a sentence for people.
func (r *remote) printDone(std *streams, value any, format string, args ...any) error {
	return r.print(std, value, func(t *table) { t.row(fmt.Sprintf(format, args...)) })
}

// newEncoder leaves & unescaped, so that a URL can be copied.
func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

func printJSON(w io.Writer, value any) error {
	encoder := newEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printList streams up to limit items, or all if it is 0, as a JSON array or as a table.
func printList[T any](r *remote, std *streams, items iter.Seq2[T, error], limit int, header string, cells func(T) []string) error {
	t, count, before := newTable(std.out), 0, "[\n"
	for item, err := range items {
		if err != nil {
			_ = t.flush()
			return err
		}
		if count++; limit > 0 && count > limit {
			defer fmt.Fprintln(std.err, "There are more: raise --limit, or use --limit 0 for all.")
			break
		}
		if r.JSON {
			var line bytes.Buffer
			err := newEncoder(&line).Encode(item)
			if err == nil {
				_, err = fmt.Fprintf(std.out, "%s  %s", before, bytes.TrimSpace(line.Bytes()))
			}
			if before = ",\n"; err != nil {
				return err
			}
			continue
		}
		if count == 1 {
			t.row(strings.Split(header, ",")...)
		}
		if t.row(cells(item)...); count%rowsAligned == 0 {
			if err := t.flush(); err != nil {
				return err
			}
		}
	}
	switch {
	case r.JSON && count == 0:
		t.row("[]")
	case r.JSON:
		t.row()
		t.row("]")
	case count == 0:
		fmt.Fprintln(std.err, "None.")
	}
	return t.flush()
}

// each lets printList take the answer of a call that returns a whole list.
func each[T any](items []T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err != nil {
			yield(*new(T), err)
			return
		}
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// table aligns text for people.
type table struct{ out *tabwriter.Writer }

func newTable(w io.Writer) *table { return &table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// row adds a line. An empty cell shows as a dash, so that tools can count columns.
func (t *table) row(cells ...string) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		if shown[i] = printable(cell); cell == "" {
			shown[i] = "-"
		}
	}
	fmt.Fprintln(t.out, strings.Join(shown, "\t"))
}

// field adds a name and its value, if it has one.
func (t *table) field(name, value string) {
	if value != "" {
		t.row(name, value)
	}
}

func (t *table) flush() error { return t.out.Flush() }

// printable keeps other people's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func showTime(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}

func showCount[N int | uint64](n N) string { return strconv.FormatUint(uint64(n), 10) }

func showBytes(n uint64) string {
	size, units := float64(n)/1024, []string{"KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %s", size, units[0])
}

// counted is "1 link" or "2 links".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return showCount(n) + " " + noun
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
