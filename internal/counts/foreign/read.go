// Package foreign reads the tables of counts that other tools print: perf stat
// (text, -x and -j), VTune, likwid, and plain columns of names and counts.
//
// Reading has three steps: lines are split into cells, cells become rows whose
// numbers are still text, and the rows are summed into a table once the whole
// file has shown how it writes numbers.
package foreign

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hwprof/hwprof/internal/counts"
)

// The limits of a table.
const (
	MaxSize   = 64 << 20
	maxLine   = 1 << 20
	maxEvents = 4096
	maxName   = 512
)

// ErrTooLarge refuses a table of more than MaxSize bytes.
var ErrTooLarge = fmt.Errorf("it is over the limit of %d MiB for a table; keep the totals, or use a longer interval", MaxSize>>20)

var colourCode = pattern(`\x1b\[[\d;]*[mK]`)

// Read parses a table in any of the formats. Its events are not yet identified.
func Read(r io.Reader) (*counts.Table, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, ErrTooLarge
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data); err != nil {
		return nil, err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it is neither a profile nor text; save the table as UTF-8 text or CSV")
	}
	content := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if strings.Contains(content, "\x1b") {
		content = colourCode().ReplaceAllString(content, "")
	}
	s := scan(content, bestSeparator(content))
	switch {
	case s.err != nil:
		return nil, s.err
	case len(s.rows) == 0:
		return nil, errors.New("it holds no counts; give the output of perf stat (which goes to standard error), VTune's table of hardware events, likwid's tables, or lines of NAME COUNT")
	}
	return s.table()
}

// bestSeparator returns the separator that finds most rows in the first lines
// that hold a digit.
func bestSeparator(content string) separator {
	for _, enough := range []int{64 << 10, len(content)} {
		head := content[:min(enough, len(content))]
		best, most := blanks, 0
		for _, sep := range []separator{'|', '\t', ';', ',', blanks} {
			if sep != blanks && !strings.ContainsRune(head, rune(sep)) {
				continue
			}
			// A row that one separator reads is worth more than one that another refuses.
			if s := scan(head, sep); 2*len(s.rows)+s.refused > most {
				best, most = sep, 2*len(s.rows)+s.refused
			}
		}
		if most > 0 {
			return best
		}
	}
	return blanks
}

// A row is one count as it was written.
type row struct {
	line       int
	name, unit string
	// part is the interval, CPU or counter that the count covers. Parts add up.
	part         string
	timed, total bool // it is of one interval; it sums other rows
	values       []string
	times        float64 // what the values are in multiples of, or 0
	samples, sav string
	// share and spread are percentages: time on a counter, and standard error.
	share, spread string
}

// A sheet is what a file holds, with its numbers still as text.
type sheet struct {
	sep    separator
	origin counts.Origin
	header *header // of the table that the lines belong to; nil before the first
	titled bool    // perf's title has been seen

	rows              []*row
	elapsed, cpuTime  float64
	userAndSystemTime float64
	runs              int
	printed           []counts.Ratio
	marks             marks

	line    int
	rowEnd  int   // the last line of the last row, which perf may continue
	err     error // the first
	refused int
}

func scan(content string, sep separator) *sheet {
	s := &sheet{sep: sep, origin: counts.Plain}
	for s.line, content = range numbered(content) {
		for strings.HasPrefix(content, ">") { // quoted in a mail
			content = strings.TrimPrefix(content[1:], " ")
		}
		line := strings.TrimSpace(content)
		switch {
		case line == "":
		case len(line) > maxLine:
			s.fail("it is longer than %d MiB, so this is no table of counts", maxLine>>20)
		case line[0] == '{':
			s.perfJSON(line)
		case s.perfRemark(line):
		case sep == blanks && s.header != nil && line[0] == '-' && s.header.ruled(content):
		default:
			s.cells(line, s.split(content))
		}
	}
	return s
}

func (s *sheet) split(line string) []string {
	if s.header == nil || s.header.starts == nil {
		return s.sep.split(line)
	}
	if cells := s.header.cut(line); cells != nil {
		return cells
	}
	// What follows a table does not keep to its columns, and neither does a row that lost its spacing.
	s.header.starts = nil
	return s.sep.split(line)
}

func numbered(content string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		n := 0
		for line := range strings.SplitSeq(content, "\n") {
			if n++; !yield(n, line) {
				return
			}
		}
	}
}

func (s *sheet) cells(line string, cells []string) {
	switch {
	case len(cells) == 0 || s.newHeader(line, cells) || line[0] == '#' || s.summary(line, cells):
	case s.header != nil:
		s.underHeader(cells)
	case s.perfRow(line, cells):
	case !s.titled:
		s.plainRow(cells)
	}
}

// restart forgets the lines so far: they were a title, or the program's own output.
func (s *sheet) restart() {
	s.rows, s.err, s.refused, s.marks = nil, nil, 0, marks{}
}

func (s *sheet) fail(format string, args ...any) {
	if s.refused++; s.err == nil {
		s.err = fmt.Errorf("line %d: %s", s.line, fmt.Sprintf(format, args...))
	}
}

func (s *sheet) add(r row) {
	if len(r.name) > maxName {
		s.fail("the name %.40q… is longer than %d bytes", r.name, maxName)
		return
	}
	for _, value := range r.values {
		if !isValue(value) {
			s.fail("the count of %s is %.40q, which is not a number of 0 or more", r.name, value)
			return
		}
		s.marks.learn(value)
	}
	s.marks.learn(r.samples)
	s.marks.learn(r.sav)
	r.line, s.rowEnd = s.line, s.line
	s.rows = append(s.rows, &r)
}
