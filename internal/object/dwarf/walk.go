package dwarf

import (
	"debug/dwarf"
	"errors"
	"sync"
)

// maxDepth bounds the nesting of entries, and so the length of an inline chain.
const maxDepth = 1024

var (
	errTooDeep = errors.New("entries nest more than 1,024 deep")
	errOverlap = errors.New("too many address ranges")
)

// A walker finds the innermost function at each of a unit's sorted addresses.
type walker struct {
	unit   *unit
	lines  *lineTable
	addrs  []uint64
	places []Place
	left   int // addresses in no function yet

	lineBuffer lineTable
	ranges     rangeReader
	entry      entry
	calls      []Call // the block from which new ones are taken
	functions  map[value]*Function
	inlined    []*Function
	qualify    bool
	// skipped holds the offsets of the lists of children that were jumped over.
	skipped []int
}

// walkers keeps the buffers: a large program has thousands of small units.
var walkers = sync.Pool{New: func() any { return &walker{functions: map[value]*Function{}} }}

func (w *walker) reset() {
	clear(w.functions)
	w.lines, w.inlined, w.skipped = nil, nil, w.skipped[:0]
}

// lookup fills the places. After a MissingError, their lines are still right.
func (w *walker) lookup(u *unit, paths bool) (err error) {
	w.unit = u
	if u.root.has(fieldStmtList) {
		w.lines = &w.lineBuffer
		if err = w.lines.read(u); err == nil {
			err = w.lines.fill(w.addrs, w.places)
		}
	}
	if err == nil && u.root.has(fieldDwoName) {
		w.unit, err = u.split()
	}
	if err != nil {
		return err
	}
	w.qualify = paths && w.unit.isCPlusPlus()
	return w.run()
}

// run first jumps over every type and function that has none of the
// addresses. Functions can be nested in those (lambdas, OpenMP regions,
// Fortran's internal procedures), so it looks inside if addresses are left.
func (w *walker) run() error {
	w.left = len(w.addrs)
	w.ranges.budget = 16*(len(w.unit.info)-w.unit.first) + maxDepth*len(w.addrs)
	err := w.walk(w.unit.first, true)
	for _, offset := range w.skipped {
		if err != nil || w.left == 0 {
			break
		}
		err = w.walk(offset, false)
	}
	if err != nil {
		return damaged(".debug_info", w.unit.offset, err)
	}
	return nil
}

// walk visits a list of entries and their children.
func (w *walker) walk(offset int, hasty bool) error {
	u, e := w.unit, &w.entry
	c := cursor{u.info, offset}
	var (
		current   *Call // what the entries at this depth are part of, if it has an address
		stack     = make([]*Call, 0, 32)
		bodyDepth = -1 // of the outermost open function that has an address
	)
	for c.more() {
		a := u.next(&c)
		if a == nil {
			if len(stack) == 0 {
				break
			}
			current, stack = stack[len(stack)-1], stack[:len(stack)-1]
			if len(stack) == bodyDepth {
				bodyDepth = -1
				if w.left == 0 {
					break
				}
			}
			continue
		}
		inner, jump := current, false
		switch {
		case a.hasCode() && (a.tag == dwarf.TagSubprogram || a.tag == dwarf.TagInlinedSubroutine && current != nil):
			start := c.pos
			u.read(&c, a, e)
			if w.ranges.budget <= 0 {
				return errOverlap
			}
			inner = w.claim(start, current)
			jump = inner == nil && (hasty || a.tag == dwarf.TagInlinedSubroutine)
		case a.has(fieldSibling) && (!mayHoldCode(a.tag) || hasty && !isBlock(a.tag)):
			u.read(&c, a, e)
			jump = true
		default:
			u.pass(&c, a)
		}
		if !a.children {
			continue
		}
		if jump && a.has(fieldSibling) {
			if target, sibling := u.follow(e.values[fieldSibling]); target == u && sibling > uint64(c.pos) && sibling <= uint64(len(c.data)) {
				if hasty && mayHoldCode(a.tag) {
					w.skipped = append(w.skipped, c.pos)
				}
				c.pos = int(sibling)
				continue
			}
		}
		if len(stack) == maxDepth {
			return errTooDeep
		}
		if inner != nil && bodyDepth < 0 {
			bodyDepth = len(stack)
		}
		stack, current = append(stack, current), inner
	}
	if c.failed() {
		return errBadEntry
	}
	w.ranges.budget -= c.pos - offset
	if w.ranges.budget <= 0 {
		return errOverlap
	}
	return nil
}

// mayHoldCode reports whether the definition of a function can be below a tag.
func mayHoldCode(tag dwarf.Tag) bool {
	const gnuCallSite = 0x4109
	switch tag {
	case dwarf.TagInlinedSubroutine, dwarf.TagCallSite, gnuCallSite, dwarf.TagArrayType, dwarf.TagSubroutineType:
		return false
	}
	return true
}

// isBlock reports whether a tag only groups what is below it.
func isBlock(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagCompileUnit, dwarf.TagNamespace, dwarf.TagModule, dwarf.TagLexDwarfBlock, dwarf.TagTryDwarfBlock, dwarf.TagCatchDwarfBlock:
		return true
	}
	return false
}

// claim gives the entry just read the addresses that it covers. It returns
// nil if there are none.
func (w *walker) claim(attributes int, outer *Call) (call *Call) {
	for _, s := range w.ranges.read(w.unit, &w.entry) {
		for i := firstAtOrAfter(w.addrs, s.start); i < len(w.addrs) && w.addrs[i] < s.end; i++ {
			if call == nil {
				call = w.newCall(attributes, outer)
			}
			if w.places[i].Call == nil {
				w.left--
			}
			w.places[i].Call = call
			w.ranges.budget--
		}
	}
	return call
}

func (w *walker) newCall(attributes int, outer *Call) *Call {
	if len(w.calls) == 0 {
		w.calls = make([]Call, 128)
	}
	call, e := &w.calls[0], &w.entry
	w.calls = w.calls[1:]
	if e.tag == dwarf.TagInlinedSubroutine {
		call.Caller, call.Line = outer, int(uint32(e.get(fieldCallLine).n))
		if e.has(fieldCallFile) {
			call.File = w.lines.path(e.values[fieldCallFile].n)
		}
	}
	call.Function = w.function(uint64(attributes))
	return call
}
