// Package foreign reads printed tables of counts: those of perf stat (text, -x
// and -j), hwprof stat, VTune and likwid, and plain columns of names and counts.
//
// A first pass finds which tool wrote the file. The second turns its lines into
// rows, and adds each row to a tally of its event. Whether 1.234 was ambiguous is
// decided last, when the whole file has shown how it writes numbers. A line that
// holds a count, or should, is used, or named in a finding or an error.
package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// The limits of a table.
const (
	MaxSize   = 64 << 20
	maxLine   = 1 << 20
	maxEvents = 4096
	maxName   = 512
	// maxTallies bounds the memory for rows that cannot be summed as they come.
	maxTallies = 1 << 16
)

// ErrTooLarge refuses a table of more than MaxSize bytes.
var ErrTooLarge = fmt.Errorf("it is over the limit of %d MiB for a table; keep the totals, or use a longer interval", MaxSize>>20)

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var colourCode = pattern(`\x1b\[[\d;]*[mKHJ]`)

// Read parses a table in any of the formats. Its events are not yet identified.
func Read(r io.Reader) (*counts.Table, error) {
	encoded, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(encoded) > MaxSize:
		return nil, ErrTooLarge
	}
	content := string(text.Decode(encoded))
	if strings.Contains(content, "\x00") {
		return nil, errors.New("it is neither a profile nor text; save the table as UTF-8 text or CSV")
	}
	if strings.Contains(content, `"counts":`) {
		at := ourJSONStart().FindStringIndex(content)
		if at != nil {
			return readOurJSON(content[at[0]:], 1+strings.Count(content[:at[0]], "\n"))
		}
	}
	origin, readLine := recognise(content)
	if readLine == nil {
		return readColumns(content)
	}
	s := &sheet{origin: origin}
	for line := range lines(content) {
		s.read(line, readLine)
	}
	return s.table()
}

// A lineReader reads one line, which is not blank, of one format.
type lineReader func(s *sheet, line string)

// recognise finds the tools whose output has a mark of its own. It returns nil for any other table.
func recognise(content string) (counts.Origin, lineReader) {
	var csv lineReader
	titled := false
	for line := range lines(content) {
		trimmed := strings.TrimSpace(line)
		switch {
		case isPerfTitle(line), strings.HasPrefix(trimmed, "#") && perfIntervalHeader().MatchString(trimmed):
			return counts.PerfStat, (*sheet).perfText
		case strings.Contains(line, perfJSONKey):
			return counts.PerfStat, (*sheet).perfJSON
		case strings.Contains(line, "Counts ") && ourTitle().MatchString(line):
			titled = true
		case titled && ourHeading().MatchString(line) && strings.HasPrefix(line, "  "), isOurHeading(trimmed):
			return counts.StatOutput, (*sheet).ourText
		case csv == nil:
			if dialect, ok := findPerfCSV(line); ok {
				csv = dialect.read
			}
		}
	}
	return counts.PerfStat, csv
}

// readColumns reads a table whose separator is not known with each, until one has proved best.
func readColumns(content string) (*counts.Table, error) {
	var rivals []*sheet
	for _, sep := range []separator{'|', '\t', ';', ',', blanks} {
		rivals = append(rivals, &sheet{sep: sep, origin: counts.Plain})
	}
	for line := range lines(content) {
		for _, s := range rivals {
			s.read(line, (*sheet).columns)
		}
		if len(rivals) > 1 && best(rivals).rows >= decisive {
			rivals = []*sheet{best(rivals)}
		}
	}
	return best(rivals).table()
}

// decisive is how many rows the best separator must have read for the others to be dropped.
const decisive = 500

func best(rivals []*sheet) *sheet {
	return slices.MaxFunc(rivals, func(a, b *sheet) int { return cmp.Compare(a.score(), b.score()) })
}

func (s *sheet) score() int {
	if s.sep != blanks && !s.sepSeen {
		return -1
	}
	// A row that one separator reads is worth more than one that another refuses.
	return 2*s.rows + s.refused
}

// lines yields the lines of content without colour codes or a mail's quoting.
func lines(content string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for chunk := range strings.Lines(content) {
			for line := range strings.SplitSeq(strings.TrimRight(chunk, "\r\n"), "\r") {
				if strings.Contains(line, "\x1b") {
					line = colourCode().ReplaceAllString(line, "")
				}
				for strings.HasPrefix(line, ">") {
					line = strings.TrimPrefix(line[1:], " ")
				}
				if !yield(line) {
					return
				}
			}
		}
	}
}

// A row is one count as it was written.
type row struct {
	line       int
	name, unit string
	// batch is the interval or function that the count covers, and part the CPU or counter within that. Rows of
	// different batches or parts add up, and those of one batch are next to each other in the file.
	batch, part  string
	timed, total bool // it is of one interval; it sums other rows
	values       []string
	times        float64 // what the values are in multiples of, or 0
	samples, sav string
	// share and spread are percentages: time on a counter, and standard error.
	share, spread string

	box, cgroup string // the uncore box and the cgroup that perf counted it in
	run         int    // how many runs the file has before this row's
	known       known
}

// known is what hwprof prints about a count and other tools do not.
type known struct {
	event      string // what a label or an alias stands for
	levels     string // "u" or "k"
	lowerBound bool
}

// A sheet is what the lines so far have given, read in one format.
type sheet struct {
	sep      separator
	sepSeen  bool
	origin   counts.Origin
	header   *header // of the table that the lines belong to; nil before the first
	titled   bool    // perf's title has been seen
	inResult bool    // the lines are those between a tool's title and the end of its counts

	elapsed, cpuTime  float64
	userAndSystemTime float64
	wholeCPUs         bool
	runs, passes      int
	printed           []counts.Ratio

	appended    int     // the number of runs before the current one
	intervalEnd float64 // of the latest row with a timestamp

	line, previousLine int // numbers of the current line, and of the last before it that was not blank
	leftOut            unused
	findings           []profile.Finding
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
	// afterLastRow holds doubtful lines, which count as left out if another row follows.
	afterLastRow unused

	names  []string // of the events, in their order
	byName map[string][]*tally
	byKey  map[tallyKey]*tally
	batch  string
	seen   map[rowKey]seenRows // in that batch
}

func (s *sheet) read(line string, readLine lineReader) {
	s.line++
	switch {
	case strings.TrimSpace(line) == "":
		return
	case len(line) > maxLine:
		s.fail("it is longer than %d MiB, so this is no table of counts", maxLine>>20)
	default:
		readLine(s, line)
	}
	s.previousLine = s.line
}

// columns reads a line of VTune, likwid or a plain table, or of perf's rows without their title.
func (s *sheet) columns(untrimmed string) {
	s.sepSeen = s.sepSeen || strings.ContainsRune(untrimmed, rune(s.sep))
	line := strings.TrimSpace(untrimmed)
	switch {
	case s.perfRemark(line):
	case s.sep == blanks && s.header != nil && line[0] == '-' && s.header.ruled(untrimmed):
	case s.sep == blanks || s.sepSeen:
		s.cells(line, s.split(untrimmed), s.sep.emptyAtEnd(untrimmed))
	case !s.summary(line, []string{line}):
		s.skip(line, nil)
	}
}

func (s *sheet) split(line string) []string {
	if s.header == nil || s.header.starts == nil {
		return s.sep.split(line)
	}
	cells := s.header.cut(line)
	if cells != nil {
		return cells
	}
	// What follows a table does not keep to its columns, and neither does a row that lost its spacing.
	s.header.starts = nil
	return s.sep.split(line)
}

func (s *sheet) cells(line string, cells []string, emptyAtEnd int) {
	switch {
	case len(cells) == 0 || s.newHeader(line, cells):
	case s.sep == blanks && s.header == nil && (s.perfTextRow(line) || s.perfMetricLine(line)):
	case line[0] == '#' || s.summary(line, cells):
	case s.header != nil:
		s.underHeader(line, cells, emptyAtEnd)
	case s.sep != blanks && s.perfShortRow(line, cells):
	case !s.plainRow(cells):
		s.skip(line, cells)
	}
}

// restart forgets the rows above the first header: they were a title, or the program's own output.
func (s *sheet) restart() {
	s.tallyLast()
	for _, name := range s.names {
		if isTypicalEvent(name) {
			s.leftOut.add(unusedLine{s.byName[name][0].line, name})
		}
	}
	s.progress = progress{}
}

func (s *sheet) fail(format string, args ...any) {
	s.refused++
	if s.err == nil {
		s.err = fmt.Errorf("line %d: %s", s.line, fmt.Sprintf(format, args...))
	}
}

func (s *sheet) add(r row) {
	if r.name == "" {
		s.fail("a count has no name")
		return
	}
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
	s.leftOut.addAll(s.afterLastRow)
	s.afterLastRow = unused{}
}
