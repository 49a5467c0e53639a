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
