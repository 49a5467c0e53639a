package unwind

import (
	"debug/elf"
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

// maxToReturn bounds the instructions that are followed in search of a return.
const maxToReturn = 256

// hasNoFrame reports whether the code at addr runs on to a return without a call, and without touching the stack,
// frame or link register. The return address is then where the call left it. Assembly such as musl's memset is
// so, and has no unwind table: a walk of the frame pointers alone would skip its caller.
func (t *fileTable) hasNoFrame(addr uint64) bool {
	if t.endsCall(addr) || t.arch.hasLinkRegister && addr%4 != 0 {
		return false
	}
	next := nextFramelessAMD64
	if t.elf.Machine == elf.EM_AARCH64 {
		next = nextFramelessARM64
	}
	for range maxToReturn {
		distance, returns := next(t.elf.At(addr))
		if returns || distance == 0 {
			return returns
		}
		addr += uint64(distance)
	}
	return false
}

// endsCall reports whether addr can be the last byte of a call, where callers are looked up. No instruction starts there.
func (t *fileTable) endsCall(addr uint64) bool {
	if t.elf.Machine == elf.EM_AARCH64 {
		code := t.elf.At(addr - 3)
		if addr%4 != 3 || len(code) < 4 {
			return false
		}
		word := binary.LittleEndian.Uint32(code)
		return word&0xfc000000 == 0x94000000 || word&0xfeff0000 == 0xd63f0000 // bl; blr, also with authentication
	}
	const shortestCall, longestCall = 2, 7 // without prefixes
	for length := shortestCall; length <= longestCall; length++ {
		inst, err := x86asm.Decode(t.elf.At(addr+1-uint64(length)), 64)
		if err == nil && inst.Op == x86asm.CALL && inst.Len == length {
			return true
		}
	}
	return false
}

// nextFramelessAMD64 returns the distance to the next instruction, taking no conditional
// branch, or 0 if this one is a return, may have to do with a frame, or is not understood.
func nextFramelessAMD64(code []byte) (distance int, returns bool) {
	inst, err := x86asm.Decode(code, 64)
	if err != nil {
		return 0, false
	}
	switch inst.Op {
	case x86asm.RET:
		return 0, true
	case x86asm.JMP:
		if offset, isDirect := inst.Args[0].(x86asm.Rel); isDirect {
			return inst.Len + int(offset), false
		}
		return 0, false
	// Some system calls switch stacks or do not return.
	case 0, x86asm.CALL, x86asm.PUSH, x86asm.POP, x86asm.PUSHFQ, x86asm.POPFQ, x86asm.ENTER, x86asm.LEAVE,
		x86asm.INT, x86asm.UD2, x86asm.HLT, x86asm.SYSCALL:
		return 0, false
	}
	for _, arg := range inst.Args {
		switch arg {
		case x86asm.RSP, x86asm.ESP, x86asm.RBP, x86asm.EBP:
			return 0, false
		}
	}
	return inst.Len, false
}

// nextFramelessARM64 is as nextFramelessAMD64. It stops at any instruction
// whose register fields could mean x29, x30 or sp, and at all system instructions.
func nextFramelessARM64(code []byte) (distance int, returns bool) {
	const ret, nop, fp, lr, sp = 0xd65f03c0, 0xd503201f, 29, 30, 31
	if len(code) < 4 {
		return 0, false
	}
	word := binary.LittleEndian.Uint32(code)
	target, base, second := word&31, word>>5&31, word>>10&31
	isBranchOrSystem, isMemory := word&0x1c000000 == 0x14000000, word&0x0a000000 == 0x08000000
	isPair, addsImmediate := word&0x3a000000 == 0x28000000, word&0x3f000000 == 0x11000000
	switch {
	case word == ret:
		return 0, true
	case word&0xfc000000 == 0x14000000: // b
		return int(int32(word<<6) >> 4), false
	case word == nop, word&0xff000000 == 0x54000000, word&0x7c000000 == 0x34000000: // b.cond; cbz, tbz
		return 4, false
	case isBranchOrSystem, word>>16 == 0, target == fp, target == lr:
		return 0, false
	case isMemory && base >= fp, isPair && (second == fp || second == lr), addsImmediate && target == sp:
		return 0, false
	}
	return 4, false
}
