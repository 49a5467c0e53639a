package unwind

import "sort"

// A rule says how to get from one instruction to its caller. It first finds
// the CFA, which is the caller's stack pointer, and from that the slots in
// which the return address and the caller's registers were saved.
type rule struct {
	kind  ruleKind
	flags ruleFlags
	// add is added to a CFA that was loaded from the stack.
	add    int16
	offset int32
	// Slots are relative to the CFA. 0 means that the register still holds the value.
	ra, fp, bx int32
}

type ruleKind uint8

const (
	notCode   ruleKind = iota // the address is in no executable mapping
	foreign                   // it is code for another architecture, such as a 32-bit program's
	noTable                   // nothing describes it: follow the frame pointer
	switched                  // sp may be another stack's: follow the frame pointer
	outermost                 // there is no caller
	signal                    // the kernel saved the interrupted registers at sp
	fromSP                    // CFA = sp + offset
	fromFP                    // CFA = fp + offset
	fromBX                    // CFA = bx + offset
	fromOther                 // CFA = the register whose DWARF number is add, + offset
	loadSP                    // CFA = *(sp + offset) + add
	loadFP                    // CFA = *(fp + offset) + add
	plt                       // CFA = sp + offset, and 8 more from byte add of a 16-byte stub on
)

type ruleFlags uint8

const (
	// realigned: the caller's fp is at *fp with a copy of the return address
	// above it, as gcc arranges when it realigns the stack.
	realigned ruleFlags = 1 << iota
	// goCode: the fp slot may not be written yet, since Go's table only follows sp.
	goCode
	// callback: C calls Go here. Its caller by the rule is the Go code that called C.
	callback
	// sizeUnknown: the CFA is only a lower bound.
	sizeUnknown
	// raInRegister: the return address is in the register whose DWARF number is add, as in vfork.
	raInRegister
)

// described reports whether the rule has a CFA and slots.
func (r *rule) described() bool { return r.kind >= fromSP }

// fpPointsAtFrameRecord reports whether fp points at the function's own frame record, so that
// a walk from fp gives its caller. That is not so in a function without a
// record, nor in any function's first and last instructions.
func (r *rule) fpPointsAtFrameRecord(sp, fp uint64) bool {
	switch r.kind {
	case fromSP:
		return r.ra != 0 && plus(sp, r.offset+r.ra) == fp+8
	case fromFP:
		return r.ra != 0 && r.offset+r.ra == 8
	}
	return r.kind == loadFP && r.flags&realigned != 0
}

// savesRecord reports whether fp is saved with the return address above it.
func (r *rule) savesRecord() bool { return r.fp != 0 && r.ra == r.fp+8 }

// A functionRules holds the rules of the addresses from start up to end.
type functionRules struct {
	start, end uint64
	rows       []ruleRow // by rising address; the first is at start
}

// A ruleRow is a row of the unwind table, reduced. Its rule holds from its offset in the function up to the next row.
type ruleRow struct {
	from uint32
	rule rule
}

// set starts a row at addr, which is not below that of the last row.
func (f *functionRules) set(addr uint64, r rule) {
	from := uint32(addr - f.start)
	if n := len(f.rows); n > 0 && f.rows[n-1].from == from {
		f.rows = f.rows[:n-1]
	}
	if n := len(f.rows); n == 0 || f.rows[n-1].rule != r {
		f.rows = append(f.rows, ruleRow{from, r})
	}
}

func (f *functionRules) covers(addr uint64) bool {
	return f != nil && f.start <= addr && addr < f.end && len(f.rows) > 0
}

// at returns the rule of an address that the function covers.
func (f *functionRules) at(addr uint64) rule {
	after := sort.Search(len(f.rows), func(i int) bool { return uint64(f.rows[i].from) > addr-f.start })
	return f.rows[after-1].rule
}

// resolved turns a rule that depends on the address into a plain one.
func (r rule) resolved(addr uint64) rule {
	if r.kind == plt {
		if int16(addr&15) >= r.add {
			r.offset += 8
		}
		r.kind, r.add = fromSP, 0
	}
	return r
}
