package datatype

import (
	dw "debug/dwarf"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/insn"
)

// An abi is how an architecture's functions use registers.
type abi struct {
	registers                  insn.Reg // how many there are
	stackPointer, framePointer insn.Reg
	entryOffset                int64 // of the stack pointer from the CFA, at a function's entry
	calleeSaved                insn.RegSet
	arguments                  []insn.Reg
	result                     insn.Reg

	// Go has its own convention, which saves no register.
	goArguments []insn.Reg // also its results
	goroutine   insn.Reg
}

var (
	amd64 = &abi{
		registers: 16, stackPointer: insn.RSP, framePointer: insn.RBP, entryOffset: -wordSize,
		calleeSaved: 1<<insn.RBX | 1<<insn.RBP | 1<<insn.RSP | 0xf<<12,
		arguments:   []insn.Reg{insn.RDI, insn.RSI, insn.RDX, insn.RCX, 8, 9}, result: insn.RAX,
		goArguments: []insn.Reg{insn.RAX, insn.RBX, insn.RCX, insn.RDI, insn.RSI, 8, 9, 10, 11}, goroutine: 14,
	}
	arm64 = &abi{
		registers: 32, stackPointer: insn.SP, framePointer: insn.X29,
		calleeSaved: 0x7ff<<19 | 1<<insn.SP,
		arguments:   []insn.Reg{0, 1, 2, 3, 4, 5, 6, 7, 8}, result: 0,
		goArguments: []insn.Reg{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, goroutine: 28,
	}
)

func abiOf(arch string) *abi {
	if arch == "arm64" {
		return arm64
	}
	return amd64
}

// A callee is what a call does to the registers.
type callee struct {
	results []value // in the result registers, in order
	keeps   insn.RegSet
}

// calleeOf describes the function that an instruction calls.
func (f *flow) calleeOf(call *insn.Inst) callee {
	if f.unit.language == fields.Go {
		return f.goCallee(call.Target)
	}
	function := f.locals.callees[call.End()]
	if function.Tag() == 0 && call.Target != 0 {
		function = f.unit.functionAt(call.Target)
	}
	c, known := f.knownCallees[function]
	if !known {
		c.keeps = f.abi.calleeSaved
		t := f.typeOf(declared(function, dw.AttrType))
		if t.kind == pointerType {
			c.results = []value{f.pointerTo(f.targetOf(t), nil)}
		}
		f.knownCallees[function] = c
	}
	return c
}

func (f *flow) goCallee(target uint64) callee {
	c, known := f.goCallees[target]
	if known {
		return c
	}
	c.keeps = 1<<f.abi.stackPointer | 1<<f.abi.framePointer | 1<<f.abi.goroutine
	u, _ := f.units.at(target) // damage there costs only the results
	function := u.functionAt(target)
	name := string(function.Text(dw.AttrName))
	if name == "runtime.growslice" { // its result is of the type of its first argument, and no other is a pointer
		c.keeps |= 1 << f.abi.goArguments[0]
		f.goCallees[target] = c
		return c
	}
	if hasAnyPrefix(name, "runtime.gcWriteBarrier", "gcWriteBarrier") {
		// Stores of pointers go on after it with the same registers. It returns a buffer in r11 or x25.
		c.keeps = insn.AllRegs &^ (1<<11 | 1<<25 | 1<<27 | 1<<insn.X30)
	}
	inRegisters := true
	_ = function.Walk(func(e dwarf.Entry, _ int) bool {
		if inRegisters && e.Tag() == dw.TagFormalParameter && declared(e, dw.AttrVarParam).Flag(dw.AttrVarParam) {
			c.results, inRegisters = f.appendGoResult(c.results, f.typeOf(declared(e, dw.AttrType)))
		}
		return false
	})
	f.goCallees[target] = c
	return c
}

// appendGoResult appends the integer registers of a result. It knows numbers,
// pointers, slices, strings and interfaces, and gives up at anything else.
func (f *flow) appendGoResult(words []value, t *dataType) ([]value, bool) {
	count := int((t.size + wordSize - 1) / wordSize)
	switch {
	case t.kind == floatType:
		return words, true
	case len(words)+count > len(f.abi.goArguments):
		return words, false
	case t.kind == pointerType:
		return append(words, f.pointerTo(f.targetOf(t), nil)), true
	case t.kind == integerType && count == 1:
		return append(words, unknown), !hasAnyPrefix(t.ownName(), "complex")
	case t.kind != recordType || !isSlice(t) && !hasAnyPrefix(t.ownName(), "runtime.iface", "runtime.eface"):
		return words, false
	}
	for i := range count {
		words = append(words, f.loadThrough(f.pointerTo(t, nil).plusConstant(int64(i)*wordSize)))
	}
	return words, true
}

// goroutine returns what Go code keeps in its g register.
func (f *flow) goroutine() value {
	const someGoroutine = "runtime.g0"
	if f.g == nil {
		g := unknown
		f.g = &g
		for _, u := range f.units.ofGoSymbol(someGoroutine) {
			for _, e := range u.outline().variables {
				if string(e.Text(dw.AttrName)) == someGoroutine {
					g = f.pointerTo(f.typeOf(e), nil)
				}
			}
		}
	}
	return *f.g
}
