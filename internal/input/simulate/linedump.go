package simulate

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A lineDump is cachegrind's one file for a process.
type lineDump struct {
	lines []countedLine
	total costs
}

// A countedLine has the costs of a source line within one compiled function, into which it may be inlined.
type countedLine struct {
	function, file string // "???" where valgrind knows none
	number         int
	costs          costs
}

// readLineDump reads the format of valgrind's manual, section "Cachegrind Output File Format".
func readLineDump(content []byte) (*lineDump, error) {
	const headerEnd = "\nevents: "
	at := bytes.LastIndex(content, []byte(headerEnd)) // the header repeats the command line, which may hold any text
	if at < 0 {
		return nil, errCutShort
	}
	names, body, _ := bytes.Cut(content[at+len(headerEnd):], []byte("\n"))
	format := columnsNamed(names)
	var d lineDump
	var current countedLine
	for line := range strings.Lines(string(body)) {
		line, whole := strings.CutSuffix(line, "\n")
		first, numbers, _ := strings.Cut(line, " ")
		switch {
		case !whole:
		case strings.HasPrefix(line, "fl="):
			current.file = line[len("fl="):]
		case strings.HasPrefix(line, "fn="):
			current.function = line[len("fn="):]
		case first == "summary:":
			stated, err := format.readCosts([]byte(numbers))
			if err != nil || stated != d.total {
				return nil, fmt.Errorf("its lines do not add up to its summary, %.200s", numbers)
			}
			return &d, nil
		default:
			var numberErr, costsErr error
			current.number, numberErr = strconv.Atoi(first)
			current.costs, costsErr = format.readCosts([]byte(numbers))
			if errors.Join(numberErr, costsErr) != nil {
				return nil, fmt.Errorf("%w in the line %.80q", errNumber, line)
			}
			d.lines = append(d.lines, current)
			d.total.add(&current.costs)
		}
	}
	return nil, errCutShort
}
