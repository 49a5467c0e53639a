package simulate

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A dump is one file of callgrind's: what a process did since its last dump.
type dump struct {
	trigger  string // the function that was about to run; empty at the end of a process
	contexts []*callContext
	total    costs
}

// A callContext is a function as called through one chain of its nearest callers.
type callContext struct {
	index    int
	function string
	object   string // unknownObject outside a file's .text section
	code     []site // each instruction's own costs
	calls    []call // those that lead here
}

// unknownObject holds code whose addresses are the process's. All others are the file's own.
const unknownObject = "???"

// A site is an instruction with costs.
type site struct {
	address uint64
	costs   costs
}

// A call has the costs of everything below it.
type call struct {
	site
	from *callContext
}

// errCutShort is the error for the dump of a process that was killed, or found the disk full.
var errCutShort = errors.New("it ends before its totals")

// A dumpReader reads the format of valgrind's manual, chapter "Callgrind Format
// Specification", as written with --dump-instr=yes --dump-line=no --compress-pos=no.
type dumpReader struct {
	dump
	wanted  []quantity
	columns columns
	objects map[string]string
	byID    map[string]*callContext

	object          string
	current, callee *callContext
	pending         []site // of current
	inCall          bool   // the next costs are those of a call
}

const headerEnd = "\npositions: instr\nevents: "

// findHeaderEnd returns the last match, or -1: the header repeats the command
// line, which may hold any text. bytes.LastIndex takes many times as long.
func findHeaderEnd(content []byte) int {
	for at := -1; ; {
		next := bytes.Index(content[at+1:], []byte(headerEnd))
		if next < 0 {
			return at
		}
		at += 1 + next
	}
}

// readDump keeps the instructions that have any of the wanted quantities. The total is of all.
func readDump(content []byte, wanted ...quantity) (*dump, error) {
	at := findHeaderEnd(content)
	if at < 0 {
		return nil, errCutShort
	}
	r := &dumpReader{wanted: wanted, objects: map[string]string{}, byID: map[string]*callContext{}, object: unknownObject}
	header := strings.TrimRight(string(content[:at]), "\n")
	if function, ok := strings.CutPrefix(header[strings.LastIndexByte(header, '\n')+1:], "desc: Trigger: --dump-before="); ok {
		r.trigger = function
	}
	names, body, _ := bytes.Cut(content[at+len(headerEnd):], []byte("\n"))
	r.columns = columnsNamed(names)
	for line := range bytes.Lines(body) {
		line, whole := bytes.CutSuffix(line, []byte("\n"))
		if !whole {
			break
		}
		if totals, ok := bytes.CutPrefix(line, []byte("totals:")); ok {
			return r.finish(totals)
		}
		if err := r.readLine(line); err != nil {
			return nil, fmt.Errorf("%w in the line %.80q", err, line)
		}
	}
	return nil, errCutShort
}

// columns says what each number of a line is: quantityCount for one that we do not use.
type columns []quantity

func columnsNamed(names []byte) (c columns) {
	for _, name := range strings.Fields(string(names)) {
		c = append(c, quantityOfColumn(name))
	}
	return c
}

func quantityOfColumn(name string) quantity {
	for i, q := range quantities {
		if slices.Contains(q.columns, name) {
			return quantity(i)
		}
	}
	return quantityCount
}

func (r *dumpReader) finish(totals []byte) (*dump, error) {
	stated, err := r.columns.readCosts(totals)
	if err != nil || stated != r.total {
		return nil, fmt.Errorf("its lines do not add up to its totals,%.200s", totals)
	}
	r.endFunction()
	return &r.dump, nil
}

func (r *dumpReader) readLine(line []byte) error {
	if len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("summary:")) {
		return nil
	}
	if line[0] == '0' {
		return r.readSite(line)
	}
	key, value, ok := bytes.Cut(line, []byte("="))
	if !ok {
		return errors.New("unknown syntax")
	}
	switch string(key) {
	case "ob":
		r.object = r.objectNamed(value)
	case "cob":
		r.objectNamed(value) // it may bring a name that is only referred to later
	case "fn":
		r.endFunction()
		r.current = r.contextNamed(value)
		r.current.object = r.object
	case "cfn":
		r.callee = r.contextNamed(value)
	case "calls":
		r.inCall = true
		if r.callee == nil {
			return errors.New("a call to no function")
		}
	}
	return nil
}

// cutName splits "(7) name", which gives a name its id, and "(7)", which refers to it.
func cutName(value []byte) (id, name []byte) {
	id, name, _ = bytes.Cut(value, []byte(" "))
	return id, name
}

func (r *dumpReader) objectNamed(value []byte) string {
	id, name := cutName(value)
	if len(name) > 0 {
		r.objects[string(id)] = string(name)
	}
	if object, ok := r.objects[string(id)]; ok {
		return object
	}
	return unknownObject
}

func (r *dumpReader) contextNamed(value []byte) *callContext {
	id, name := cutName(value)
	c := r.byID[string(id)]
	if c == nil {
		function, _, _ := bytes.Cut(name, []byte("'")) // its callers follow
		c = &callContext{index: len(r.contexts), function: string(function), object: unknownObject}
		r.contexts, r.byID[string(id)] = append(r.contexts, c), c
	}
	return c
}

func (r *dumpReader) readSite(line []byte) (err error) {
	if r.current == nil {
		return errors.New("costs outside any function")
	}
	var s site
	address, numbers, _ := bytes.Cut(line, []byte(" "))
	if s.address, err = strconv.ParseUint(string(bytes.TrimPrefix(address, []byte("0x"))), 16, 64); err != nil {
		return errNumber
	}
	s.costs, err = r.columns.readCosts(numbers)
	if r.inCall && errors.Is(err, errTooLarge) {
		// A dump inside a signal handler gives the interrupted calls a negative
		// cost. It only weighs callers, so it can be done without.
		s.costs, err = costs{}, nil
	}
	switch {
	case err != nil:
		return err
	case r.inCall:
		r.callee.calls, r.inCall = append(r.callee.calls, call{s, r.current}), false
		return nil
	}
	if slices.ContainsFunc(r.wanted, func(q quantity) bool { return s.costs[q] > 0 }) {
		r.pending = append(r.pending, s)
	}
	r.total.add(&s.costs)
	if slices.Max(r.total[:]) > largestCount {
		return errTooLarge
	}
	return nil
}

// endFunction gives the current context its sites, without the spare room that appending one by one would leave.
func (r *dumpReader) endFunction() {
	if r.current != nil {
		r.current.code, r.pending = append(r.current.code, r.pending...), r.pending[:0]
	}
}

// readCosts reads a number for each column. Zeros at the end may be left out.
// A dump is millions of short numbers, so it does not go through strconv.
func (format columns) readCosts(numbers []byte) (c costs, err error) {
	for column, i := 0, 0; i < len(numbers); i++ {
		if numbers[i] == ' ' {
			continue
		}
		var n uint64
		for ; i < len(numbers) && numbers[i] != ' '; i++ {
			digit := uint64(numbers[i] - '0')
			if digit > 9 {
				return c, errNumber
			}
			n = 10*n + digit
			if n > largestCount {
				return c, errTooLarge
			}
		}
		if column == len(format) {
			return c, errors.New("more numbers than events")
		}
		if q := format[column]; q < quantityCount {
			c[q] += n
			if c[q] > largestCount {
				return c, errTooLarge
			}
		}
		column++
	}
	return c, nil
}

// largestCount is years of simulation, and leaves room to add counts up.
const largestCount = 1 << 56

var (
	errNumber   = errors.New("a bad number")
	errTooLarge = errors.New("an impossible count")
)
