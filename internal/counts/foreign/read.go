// Package foreign reads the tables of counts that other tools print: perf stat
// (text, -x and -j), VTune, likwid, and plain columns of names and counts.
//
// Reading has three steps: lines are split into cells, cells become rows, and
// each row is added to its event's tally. Whether 1.234 was ambiguous is decided
// last, when the whole file has shown how it writes numbers.
package foreign

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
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
	limited := &io.LimitedReader{R: r, N: MaxSize + 1}
	var rivals []*sheet
	for _, sep := range []separator{'|', '\t', ';', ',', blanks} {
		rivals = append(rivals, &sheet{sep: sep, origin: counts.Plain})
	}
	for line, err := range lines(limited) {
		switch {
		case err != nil:
			return nil, err
		case limited.N == 0:
			return nil, ErrTooLarge
		case strings.Contains(line, "\x00"):
			return nil, errors.New("it is neither a profile nor text; save the table as UTF-8 text or CSV")
		}
		for _, s := range rivals {
			s.read(line)
		}
		if len(rivals) > 1 && best(rivals).rows >= decisive {
			rivals = []*sheet{best(rivals)}
		}
	}
	return best(rivals).table()
}

// decisive is the number of rows that settles which separator a file has.
// Until then, the file is read with each.
const decisive = 500

func best(rivals []*sheet) *sheet {
	// A row that one separator reads is worth more than one that another refuses.
	return slices.MaxFunc(rivals, func(a, b *sheet) int { return cmp.Compare(a.score(), b.score()) })
}

func (s *sheet) score() int {
	if s.sep != blanks && !s.sepSeen {
		return -1
	}
	return 2*s.rows + s.refused
}

// lines decodes text, and yields its lines without colour codes or a mail's quoting.
func lines(encoded io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		r := bufio.NewReader(text.NewReader(encoded))
		for {
			chunk, end := r.ReadString('\n')
			if end != nil && !errors.Is(end, io.EOF) {
				yield("", end)
				return
			}
			for line := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSuffix(chunk, "\n"), "\r"), "\r") {
				if strings.Contains(line, "\x1b") {
					line = colourCode().ReplaceAllString(line, "")
				}
				for strings.HasPrefix(line, ">") {
					line = strings.TrimPrefix(line[1:], " ")
				}
				if !yield(line, nil) {
					return
				}
			}
			if end != nil {
				return
			}
		}
	}
}

// A row is one count as it was written.
type row struct {
	line       int
	name, unit string
	// batch is the interval or function that the count covers, and part the CPU
	// or counter within that. All add up, and the rows of a batch stand together.
	batch, part  string
	timed, total bool // it is of one interval; it sums other rows
	values       []string
	times        float64 // what the values are in multiples of, or 0
	samples, sav string
	// share and spread are percentages: time on a counter, and standard error.
	share, spread string
}

// A sheet is what a file holds, if its cells have one separator.
type sheet struct {
	sep     separator
	sepSeen bool
	origin  counts.Origin
	header  *header // of the table that the lines belong to; nil before the first
	titled  bool    // perf's title has been seen

	elapsed, cpuTime  float64
	userAndSystemTime float64
	wholeCPUs         bool
	runs              int
	printed           []counts.Ratio

	line int
	progress
}

// progress is what the rows so far have given.
type progress struct {
	rows, refused int
	err           error // the first
	timed         bool  // the first row is of an interval
	marks         marks

	last    row // waits for the next, since perf may continue it on further lines
	lastEnd int // the line on which it ends so far
	tallies []*tally
	byName  map[string]*tally
}

func (s *sheet) read(text string) {
	s.line++
	s.sepSeen = s.sepSeen || strings.ContainsRune(text, rune(s.sep))
	switch line := strings.TrimSpace(text); {
	case line == "":
	case len(line) > maxLine:
		s.fail("it is longer than %d MiB, so this is no table of counts", maxLine>>20)
	case line[0] == '{':
		s.perfJSON(line)
	case s.perfRemark(line):
	case s.sep == blanks && s.header != nil && line[0] == '-' && s.header.ruled(text):
	case s.sep == blanks || s.sepSeen:
		s.cells(line, s.split(text), s.sep.emptyAtEnd(text))
	default:
		s.summary(line, []string{line})
	}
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

func (s *sheet) cells(line string, cells []string, emptyAtEnd int) {
	switch {
	case len(cells) == 0 || s.newHeader(line, cells) || line[0] == '#' || s.summary(line, cells):
	case s.header != nil:
		s.underHeader(cells, emptyAtEnd)
	case s.perfRow(line, cells):
	case !s.titled:
		s.plainRow(cells)
	}
}

// restart forgets the lines so far: they were a title, or the program's own output.
func (s *sheet) restart() { s.progress = progress{} }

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
	r.unit = cmp.Or(r.unit, clockUnit(r, s.origin))
	s.tallyLast()
	s.timed = s.timed || s.rows == 0 && r.timed
	r.line = s.line
	s.last, s.lastEnd = r, s.line
	s.rows++
}
