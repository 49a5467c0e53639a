package symtab

import (
	"debug/elf"
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"

	"github.com/hwprof/hwprof/internal/object/elffile"
)

// maxTraced bounds the bytes that are decoded to find the end of one function.
const maxTraced = 16 << 10

// boundUnsized ends the functions that have no size, as assembly often has not, before
// any neighbour whose symbol was stripped. hasLocals says that static functions have symbols.
func (t *Table) boundUnsized(program *elffile.File, hasLocals bool) {
	frames := program.FrameIndex()
	for i := range t.entries {
		e := &t.entries[i]
		if !e.unsized {
			continue
		}
		ownEnd, nextStart := frames.Around(e.start)
		switch {
		case hasLocals:
			e.end = min(e.end, nextStart)
		case ownEnd != 0:
			e.end = min(e.end, ownEnd)
		default:
			code := program.At(e.start)
			size := min(min(e.end, nextStart)-e.start, uint64(len(code)), maxTraced)
			e.end = e.start + uint64(tracedSize(program.Machine, code[:size]))
		}
	}
}

// A flow is where control goes after an instruction.
type flow uint8

const (
	goesOn   flow = iota
	branches      // to the target, or on
	jumps         // to the target
	leaves        // a return, an indirect jump, a trap, or a call, which need not return
)

// tracedSize returns how many bytes at the start of code are surely one function.
// It follows the code to the first exit that no conditional branch passes over.
func tracedSize(machine elf.Machine, code []byte) (size int) {
	reached := 0 // the furthest instruction that is known to be the function's
	// A forward jump is a tail call, unless code from its target on branches back: then it enters a loop.
	loopTest := 0
	for at := 0; at < len(code); {
		length, kind, distance := decodeFlow(machine, code[at:])
		if length == 0 {
			break
		}
		target, next := at+distance, at+length
		if kind == branches && target < len(code) {
			reached = max(reached, target)
			if at >= loopTest && target >= 0 && target < loopTest {
				loopTest = 0
			}
		}
		if loopTest == 0 {
			size = next
		}
		if (kind == jumps || kind == leaves) && next > max(reached, loopTest) {
			if kind == leaves || loopTest != 0 || target < next || target >= len(code) {
				break
			}
			loopTest = target
		}
		at = next
	}
	return size
}

// decodeFlow decodes one instruction. distance is from its start to its target. length is 0 on failure.
func decodeFlow(machine elf.Machine, code []byte) (length int, kind flow, distance int) {
	switch {
	case machine == elf.EM_X86_64:
		return flowAMD64(code)
	case machine == elf.EM_AARCH64 && len(code) >= 4:
		kind, distance = flowARM64(binary.LittleEndian.Uint32(code))
		return 4, kind, distance
	}
	return 0, leaves, 0
}

func flowAMD64(code []byte) (length int, kind flow, distance int) {
	const endbr64 = "\xf3\x0f\x1e\xfa"
	if len(code) >= len(endbr64) && string(code[:len(endbr64)]) == endbr64 {
		return len(endbr64), goesOn, 0
	}
	inst, err := x86asm.Decode(code, 64)
	if err != nil || inst.Op == 0 {
		return 0, leaves, 0
	}
	offset, isDirect := inst.Args[0].(x86asm.Rel)
	switch inst.Op {
	case x86asm.RET, x86asm.CALL, x86asm.UD2, x86asm.HLT, x86asm.INT:
		return inst.Len, leaves, 0
	case x86asm.JMP:
		if !isDirect {
			return inst.Len, leaves, 0
		}
		return inst.Len, jumps, inst.Len + int(offset)
	}
	if isDirect {
		return inst.Len, branches, inst.Len + int(offset)
	}
	return inst.Len, goesOn, 0
}

func flowARM64(word uint32) (kind flow, distance int) {
	words := func(shift, bits int) int { return 4 * int(int32(word<<(32-shift-bits))>>(32-bits)) }
	switch {
	case word&0xfc000000 == 0x14000000: // b
		return jumps, words(0, 26)
	case word&0xff000000 == 0x54000000, word&0x7e000000 == 0x34000000: // b.cond; cbz, cbnz
		return branches, words(5, 19)
	case word&0x7e000000 == 0x36000000: // tbz, tbnz
		return branches, words(5, 14)
	case word&0xfc000000 == 0x94000000, word&0xfe000000 == 0xd6000000, // bl; br, blr, ret
		word&0xffe00000 == 0xd4200000, word>>16 == 0: // brk; udf
		return leaves, 0
	}
	return goesOn, 0
}
