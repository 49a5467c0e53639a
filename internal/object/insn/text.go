package insn

import (
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"
)

var amd64Names = [16]string{
	"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
}

// Text returns instruction i in GNU syntax. For one that the disassembler does
// not know, it gives what is certain: the bytes and the memory operand.
func (f *Function) Text(i int) string { return text(f.Arch, &f.Insts[i], f.bytesOf(i)) }

func text(arch string, inst *Inst, code []byte) string {
	if arch == ARM64 {
		if decoded, err := arm64asm.Decode(code); err == nil {
			return strings.TrimSpace(arm64asm.GNUSyntax(decoded))
		}
		return fmt.Sprintf("(bytes % x)", code)
	}
	if string(code) == "\xf3\x0f\x1e\xfa" {
		return "endbr64"
	}
	// A lone prefix, or another length, is how x86asm fails on what it does not know.
	decoded, err := x86asm.Decode(code, 64)
	if err == nil && decoded.Op != 0 && decoded.Len == len(code) {
		return attSyntax(decoded, inst.Addr)
	}
	return strings.TrimSpace(fmt.Sprintf("(bytes % x) %s", code, inst.Mem.att()))
}

// attSyntax leaves out %riz, which x86asm writes for the absent index that a base of r12 needs.
func attSyntax(inst x86asm.Inst, addr uint64) string {
	return strings.Replace(x86asm.GNUSyntax(inst, addr, nil), ",%riz)", ")", 1)
}

// att writes an amd64 operand as objdump does.
func (m Mem) att() string {
	if m.Use == NoMem || m.Inexact {
		return ""
	}
	s := [...]string{FS: "%fs:", GS: "%gs:"}[m.Segment]
	if m.Disp != 0 || m.Base == NoReg {
		s += fmt.Sprintf("%#x", m.Disp)
	}
	var registers string
	if m.Base != NoReg {
		registers = "%" + amd64Names[m.Base]
	}
	if m.Index != NoReg {
		registers += fmt.Sprintf(",%%%s,%d", amd64Names[m.Index], m.Scale)
	}
	if registers != "" {
		s += "(" + registers + ")"
	}
	return s
}
