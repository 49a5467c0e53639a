package simulate

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"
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
	columns []quantity // quantityCount for one that we do not use
	objects map[string]string
	byID    map[string]*callContext

	object          string
	current, callee *callContext
	inCall          bool // the next costs are those of a call
}

func readDump(content []byte) (*dump, error) {
	// The header repeats the command line, which may hold any text, so it is searched from its end.
	const headerEnd = "\npositions: instr\nevents: "
	at := bytes.LastIndex(content, []byte(headerEnd))
	if at < 0 {
		return nil, errCutShort
	}
	r := &dumpReader{objects: map[string]string{}, byID: map[string]*callContext{}, object: unknownObject}
	header := strings.TrimRight(string(content[:at]), "\n")
	if function, ok := strings.CutPrefix(header[strings.LastIndexByte(header, '\n')+1:], "desc: Trigger: --dump-before="); ok {
		r.trigger = function
	}
	names, body, _ := bytes.Cut(content[at+len(headerEnd):], []byte("\n"))
	for _, name := range strings.Fields(string(names)) {
		r.columns = append(r.columns, quantityOfColumn(name))
	}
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

func quantityOfColumn(name string) quantity {
	for i, q := range quantities {
		if slices.Contains(q.columns, name) {
			return quantity(i)
		}
	}
	return quantityCount
}

func (r *dumpReader) finish(totals []byte) (*dump, error) {
	if stated, err := r.readCosts(totals); err != nil || stated != r.total {
		return nil, fmt.Errorf("its lines do not add up to its totals,%.200s", totals)
	}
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
		r.current = r.contextNamed(value)
		r.current.object = r.object
	case "cfn":
		r.callee = r.contextNamed(value)
	case "calls":
		if r.inCall = true; r.callee == nil {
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
	if s.address, err = parseNumber(bytes.TrimPrefix(address, []byte("0x")), 16); err != nil {
		return err
	}
	if s.costs, err = r.readCosts(numbers); err != nil {
		return err
	}
	if r.inCall {
		r.callee.calls, r.inCall = append(r.callee.calls, call{s, r.current}), false
		return nil
	}
	r.current.code = append(r.current.code, s)
	if r.total.add(&s.costs); slices.Max(r.total[:]) > largestCount {
		return errNumber
	}
	return nil
}

// readCosts reads a number for each column. Zeros at the end may be left out.
func (r *dumpReader) readCosts(numbers []byte) (c costs, err error) {
	for column := 0; len(numbers) > 0; {
		end := bytes.IndexByte(numbers, ' ')
		if end < 0 {
			end = len(numbers)
		}
		field := numbers[:end]
		if numbers = numbers[min(end+1, len(numbers)):]; end == 0 {
			continue
		}
		if column == len(r.columns) {
			return c, errors.New("more numbers than events")
		}
		n, err := parseNumber(field, 10)
		if q := r.columns[column]; q < quantityCount {
			if c[q] += n; err != nil || n > largestCount || c[q] > largestCount {
				return c, errNumber
			}
		}
		column++
	}
	return c, nil
}

// largestCount is years of simulation, and leaves room to add counts up.
const largestCount = 1 << 56

var errNumber = errors.New("a bad number")

// parseNumber is strconv.ParseUint for bytes. A dump is millions of short numbers.
func parseNumber(digits []byte, base uint64) (n uint64, err error) {
	if len(digits) == 0 {
		return 0, errNumber
	}
	for _, c := range digits {
		digit := uint64(c - '0')
		if c >= 'a' {
			digit = uint64(c-'a') + 10
		} else if c > '9' {
			return 0, errNumber
		}
		high, low := bits.Mul64(n, base)
		if n = low + digit; digit >= base || high != 0 || n < low {
			return 0, errNumber
		}
	}
	return n, nil
}
