package datatype

import (
	"testing"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/insn"
)

// The Go compiler has such DWARF for its own type switches, as in types2's blockBranches, but small programs get none.
func TestAGoVariableDoesNotTypeTheOtherCasesOfASwitch(t *testing.T) {
	const start, size = 0x1000, 3
	code := &insn.Function{Arch: insn.AMD64, Blocks: []insn.Block{{First: 0, End: 2}, {First: 2, End: 3}}}
	for i := range uint64(3) {
		code.Insts = append(code.Insts, insn.DecodeAMD64([]byte{0x48, 0x8b, 0x01}, start+i*size)) // mov (%rcx),%rax
	}
	node := value{kind: pointer, typ: &dataType{kind: recordType, size: 16}}
	inlined := &scope{depth: 1, ranges: []dwarf.Range{{Start: start + size, End: start + 2*size}}}
	for language, want := range map[fields.Language][3]value{fields.Go: {node, node, unknown}, fields.C: {node, node, node}} {
		f := newFlow(newUnits(nil), nil)
		f.unit, f.code = &unit{language: language}, code
		f.locals = locals{statements: []statement{{node, inlined, insn.RCX}}, citations: []citation{{}}, first: []int32{1, 1, 1}}
		for i := range code.Insts {
			s := state{regs: []value{unknown, unknown, unknown, unknown}}
			f.applyStatements(&s, i)
			if s.regs[insn.RCX] != want[i] {
				t.Errorf("in %s, before instruction %d, rcx is %+v, want %+v", language, i, s.regs[insn.RCX], want[i])
			}
		}
	}
}
