package linkfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// DateOrder says how to read a date like 01/02/2024. The zero value does not know.
type DateOrder string

// The orders, as --date-order takes them.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

var (
	errNoDate       = errors.New("is not a date or time that can be read: write it like 2024-01-31 or 2024-01-31T09:30:00Z")
	errUnknownOrder = errors.New("could have the day or the month first: write it like 2024-01-31")
)

// dateReader reads the times of one file.
type dateReader struct {
	location *time.Location
	order    DateOrder
}

// ParseStart reads a time as an import reads a creation time: a bare day is its first moment.
func ParseStart(s string, location *time.Location) (time.Time, error) {
	return parseTime(s, dateReader{location: location}.start)
}

// ParseEnd reads a time as an import reads an expiry: a bare day is included.
func ParseEnd(s string, location *time.Location) (time.Time, error) {
	return parseTime(s, dateReader{location: location}.end)
}

func parseTime(s string, read func(string) (time.Time, error)) (time.Time, error) {
	at, err := read(s)
	if err == nil && at.IsZero() {
		err = errNoDate
	}
	if err != nil {
		return at, fmt.Errorf("%s %w", quote(s), err)
	}
	return at, nil
}

func (d dateReader) start(cell string) (time.Time, error) { return d.read(cell, 0) }
func (d dateReader) end(cell string) (time.Time, error)   { return d.read(cell, 1) }

func (d dateReader) read(cell string, daysToAdd int) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, cell)
	if err != nil {
		if strings.Trim(cell, "0-:. ") == "" {
			return time.Time{}, nil // how databases write "none"
		}
		var spelt spelling
		if spelt, err = spell(cell); err != nil {
			return time.Time{}, err
		}
		if at, err = d.resolve(spelt, daysToAdd); err != nil {
			return time.Time{}, err
		}
	}
	switch at = at.UTC(); {
	case at.Year() <= 1 || at.Unix() == 0 || at.Year() > 9999:
		return time.Time{}, nil // "none" again
	case at.Unix() < 0:
		return time.Time{}, errors.New("is before 1970")
	}
	return at, nil
}

// spelling is a time as it was written, before the file's order and zone are applied.
type spelling struct {
	year, month, day int // if unordered, month is the first number and day the second
	unordered        bool
	dotted           bool
	clock            time.Duration
	hasClock         bool
	zone             *time.Location
}

func (d dateReader) resolve(s spelling, daysToAdd int) (time.Time, error) {
	if s.unordered {
		switch cmp.Or(d.order, s.ownOrder()) {
		case DayFirst:
			s.month, s.day = s.day, s.month
		case "":
			if s.month != s.day {
				return time.Time{}, errUnknownOrder
			}
		}
	}
	if day := time.Date(s.year, time.Month(s.month), s.day, 0, 0, 0, 0, time.UTC); int(day.Month()) != s.month || day.Day() != s.day {
		return time.Time{}, errors.New("is no day of the calendar")
	}
	if !s.hasClock {
		s.day += daysToAdd
	}
	zone := cmp.Or(s.zone, d.location, time.UTC)
	return time.Date(s.year, time.Month(s.month), s.day, 0, 0, int(s.clock/time.Second), int(s.clock%time.Second), zone), nil
}

// ownOrder is the order that a date shows by itself. Wherever dates have dots, the day comes first.
func (s spelling) ownOrder() DateOrder {
	switch {
	case s.day > 12:
		return MonthFirst
	case s.month > 12 || s.dotted:
		return DayFirst
	}
	return ""
}

var (
	clockPattern = regexp.MustCompile(`(?i)(?:^|[\s,T])(\d{1,2}):(\d\d)(?::(\d\d)([.,]\d+)?)?\s*(?:([ap])\.?m\b\.?)?\s*(z\b|utc|gmt)?\s*(?:([+-])(\d\d?):?(\d\d)?(?:\s+[a-z]{3,4}$|\s*\(.*\))?)?`)
	digitsDate   = regexp.MustCompile(`^(\d{1,4})([-/.]) ?(\d{1,2})[-/.] ?(\d{1,4})\.?$`)
	plainNumber  = regexp.MustCompile(`^\d+(?:[.,]\d+)?$`)
)

func spell(cell string) (s spelling, err error) {
	cell = strings.TrimSpace(norm.NFKC.String(cell))
	if plainNumber.MatchString(cell) {
		return spellNumber(cell)
	}
	if at := clockPattern.FindStringIndex(cell); at != nil {
		if err := s.readClock(clockPattern.FindStringSubmatch(cell[at[0]:])); err != nil {
			return s, err
		}
		cell = strings.Trim(cell[:at[0]]+" "+cell[at[1]:], " ,")
	}
	match := digitsDate.FindStringSubmatch(cell)
	switch {
	case match == nil:
		return s, s.readWords(cell)
	case len(match[1]) == 4:
		s.year, s.month, s.day = number(match[1]), number(match[3]), number(match[4])
	case len(match[4]) == 4 || len(match[4]) == 2 && match[2] != "-": // 24-01-31 could begin with its year
		s.year, s.month, s.day = fullYear(match[4]), number(match[1]), number(match[3])
		s.unordered, s.dotted = true, match[2] == "."
	default:
		return s, errNoDate
	}
	return s, nil
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // a part that was left out is 0
	return n
}

func fullYear(digits string) int {
	if len(digits) == 2 {
		return 2000 + number(digits)
	}
	return number(digits)
}

// readClock takes the groups of clockPattern.
func (s *spelling) readClock(match []string) error {
	hour, minute, second := number(match[1]), number(match[2]), number(match[3])
	half, sign := strings.ToLower(match[5]), match[7]
	if hour > 23 || minute > 59 || second > 60 || half != "" && hour > 12 || number(match[8]) > 14 {
		return errNoDate
	}
	if half != "" {
		hour %= 12
	}
	if half == "p" {
		hour += 12
	}
	s.hasClock, s.clock = true, time.Duration(hour*3600+minute*60+second)*time.Second
	if match[4] != "" {
		s.clock += time.Duration(number((match[4][1:] + "00000000")[:9]))
	}
	if sign != "" || match[6] != "" {
		s.zone = time.FixedZone("", number(sign+"1")*(number(match[8])*3600+number(match[9])*60))
	}
	return nil
}

// readWords reads a date with the English name of its month, such as "Wed, 31 Jan 2024" or "January 31st, 2024".
func (s *spelling) readWords(cell string) error {
	var numbers []string
	for _, word := range strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		digits := strings.TrimRight(word, "stndrh")
		month := nameIndex(word, 1, 12, func(i int) string { return time.Month(i).String() })
		switch {
		case digits != "" && strings.Trim(digits, "0123456789") == "":
			numbers = append(numbers, digits)
		case month > 0 && s.month == 0:
			s.month = month
		case word != "at" && word != "of" && nameIndex(word, 0, 6, func(i int) string { return time.Weekday(i).String() }) < 0:
			return errNoDate // a zone like IST, too, which could be one of several
		}
	}
	switch {
	case s.month == 0 || len(numbers) != 2:
		return errNoDate
	case len(numbers[0]) == 4:
		s.year, s.day = number(numbers[0]), number(numbers[1])
	case len(numbers[1]) == 4 || len(numbers[1]) == 2:
		s.day, s.year = number(numbers[0]), fullYear(numbers[1])
	default:
		return errNoDate
	}
	return nil
}

// nameIndex finds the name that word is, or abbreviates, and otherwise returns -1.
func nameIndex(word string, first, last int, name func(int) string) int {
	for i := first; i <= last && len(word) >= 3; i++ {
		if strings.HasPrefix(strings.ToLower(name(i)), word) {
			return i
		}
	}
	return -1
}

// spellNumber reads a spreadsheet's day number, 20240131, or Unix time in
// seconds, milliseconds or microseconds. Their ranges do not overlap.
func spellNumber(cell string) (spelling, error) {
	const (
		unixEpochSerial = 25569 // 1970-01-01, in days since 1899-12-30
		secondsADay     = 86400
	)
	n, _ := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	s := spelling{hasClock: true, zone: time.UTC}
	var at time.Time
	switch {
	case n > unixEpochSerial && n < 1e5:
		at = time.Unix(int64(math.Round((n-unixEpochSerial)*secondsADay)), 0)
		s = spelling{hasClock: n != math.Trunc(n)}
	case n >= 1970e4 && n < 3000e4 && len(cell) == 8:
		return spelling{year: number(cell[:4]), month: number(cell[4:6]), day: number(cell[6:])}, nil
	case n >= 1e8 && n < 1e11:
		at = time.UnixMilli(int64(math.Round(n * 1e3)))
	case n >= 1e11 && n < 1e13:
		at = time.UnixMilli(int64(n))
	case n >= 1e14 && n < 1e16:
		at = time.UnixMicro(int64(n))
	default:
		return s, errNoDate
	}
	at = at.UTC()
	s.year, s.month, s.day, s.clock = at.Year(), int(at.Month()), at.Day(), at.Sub(at.Truncate(24*time.Hour))
	return s, nil
}

// dateEvidence is the first date of a file that shows each order, and the first that shows none.
type dateEvidence struct{ dayFirst, monthFirst, open string }

func (e *dateEvidence) witness(cell string, line int) {
	if yearFirst := len(cell) > 4 && cell[4] == '-' && number(cell[:4]) > 0; cell == "" || yearFirst {
		return
	}
	s, err := spell(cell)
	if err != nil || !s.unordered || s.day == s.month || min(s.day, s.month) > 12 || min(s.day, s.month) < 1 || max(s.day, s.month) > 31 {
		return
	}
	first := &e.open
	switch s.ownOrder() {
	case DayFirst:
		first = &e.dayFirst
	case MonthFirst:
		first = &e.monthFirst
	}
	if *first == "" {
		*first = fmt.Sprintf("%s on line %d", quote(cell), line)
	}
}

// settle takes the order of day and month from the file, unless the user gave one.
func (d *dateReader) settle(e dateEvidence) error {
	const cure = "say which with --date-order dmy or --date-order mdy"
	switch {
	case d.order != "":
	case e.dayFirst != "" && e.monthFirst != "":
		return fmt.Errorf("the date %s has the day first, but %s has the month first: mend the file, or %s", e.dayFirst, e.monthFirst, cure)
	case e.dayFirst != "":
		d.order = DayFirst
	case e.monthFirst != "":
		d.order = MonthFirst
	case e.open != "":
		return fmt.Errorf("the date %s is ambiguous, and no other shows whether the day or the month comes first: %s", e.open, cure)
	}
	return nil
}
