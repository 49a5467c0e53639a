package foreign

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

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
	remark       string // the text after the count that nothing else explains
	// share and spread are percentages: time on a counter, and standard error.
	share, spread string

	box, cgroup string // the uncore box and the cgroup that perf counted it in
	run         int    // how many runs the file has before this row's
	known       known
	// crowded is set where perf's layout does not explain what follows the event: another count, or another event.
	crowded bool
}

// known is what hwprof prints about a count and other tools do not.
type known struct {
	event      string // what a label or an alias stands for
	levels     string // "u" or "k"
	lowerBound bool
}

// A sheet is what the lines so far have given, read in one format.
type sheet struct {
	sep      separator // 0 where a tool's mark has shown the format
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

	line, previousLine int    // numbers of the current line, and of the last before it that was not blank
	text               string // of the current line
	leftOut            unused
	titles             []unusedLine // the lines since the last row that were skipped
	findings           []profile.Finding
	progress
}

// progress is what the rows so far have given.
type progress struct {
	rows, refused int
	err           error // the first
	fraction      error // stands unless the table has a large count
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
	s.line, s.text = s.line+1, line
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

// reject refuses the file for a bad row of an event. A line with any other name may be a title, and is only named.
func (s *sheet) reject(name, problem string) {
	if isTypicalEvent(name) {
		s.fail("%s", problem)
	} else {
		s.leaveOut(s.text)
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
	s.checkTitles()
	if r.isMultiple() {
		s.reject(r.name, inMultiples("the count of "+r.name))
		return
	}
	s.noteFraction(r)
	s.tallyLast()
	s.timed = s.timed || s.rows == 0 && r.timed
	r.line = s.line
	s.last, s.lastEnd = r, s.line
	s.rows++
	s.leftOut.addAll(s.afterLastRow)
	s.afterLastRow = unused{}
}
