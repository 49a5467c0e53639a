// Package unwind turns a sample's registers, stack copy and frame-pointer
// chain into a call stack, using the unwind tables of the files on it:
// .eh_frame, .debug_frame and Go's pclntab.
//
// A table is read one function at a time, when a sample first hits that
// function, and is reduced to small rules that are cached by address.
package unwind

import (
	"debug/elf"
	"math/bits"

	"github.com/hwprof/hwprof/sampler/record"
)

// An arch holds what differs between the architectures.
type arch struct {
	machine elf.Machine
	// perf numbers registers as asm/perf_regs.h does, and dwarf as the psABI does.
	perf, dwarf registerNumbers
	// general has perf's number for each general register, by DWARF's.
	general []uint64
	// frameRegs is the mask of perf's sp, fp and lr.
	frameRegs uint64
	// hasLinkRegister is set where a call leaves its return address in a register.
	hasLinkRegister bool
	// addressMask removes the authentication code from a return address.
	addressMask uint64
	// sigreturn is the code that a signal handler returns to, with its system
	// call at syscallAt. signal says where the kernel saved the interrupted registers, from sp at that point.
	sigreturn string
	syscallAt uint64
	signal    registerNumbers
}

// registerNumbers has a number for each register that unwinding follows.
// Beside fp, amd64's bx is one, since the dynamic linker keeps its frame there.
type registerNumbers struct{ pc, sp, fp, lr, bx uint64 }

// absent is the number of a register that an architecture lacks.
const absent = 1<<64 - 1

var (
	amd64 = arch{
		machine:     elf.EM_X86_64,
		addressMask: 1<<64 - 1,
		perf:        registerNumbers{pc: 8, sp: 7, fp: 6, lr: absent, bx: 1},
		general:     []uint64{0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23},
		frameRegs:   1<<7 | 1<<6,
		dwarf:       registerNumbers{sp: 7, fp: 6, bx: 3},
		sigreturn:   "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", // mov $15, %rax; syscall
		syscallAt:   7,
		signal:      registerNumbers{pc: 168, sp: 160, fp: 120, bx: 128},
	}
	arm64 = arch{
		machine:     elf.EM_AARCH64,
		addressMask: 1<<48 - 1,
		perf:        registerNumbers{pc: 32, sp: 31, fp: 29, lr: 30, bx: absent},
		general: []uint64{
			0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
			16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
		},
		frameRegs:       1<<31 | 1<<29 | 1<<30,
		dwarf:           registerNumbers{sp: 31, fp: 29, bx: absent},
		hasLinkRegister: true,
		sigreturn:       "\x68\x11\x80\xd2\x01\x00\x00\xd4", // mov x8, #139; svc #0
		syscallAt:       4,
		signal:          registerNumbers{pc: 568, sp: 560, fp: 544, lr: 552},
	}
)

var archs = [...]*arch{&amd64, &arm64}

// archOf tells the architecture from a sample's registers, since a perf.data
// file may not name it. amd64 has no register with so high a number as arm64's fp.
func archOf(s *record.Sample) *arch {
	if s.RegsMask&arm64.frameRegs != 0 {
		return &arm64
	}
	return &amd64
}

func has(s *record.Sample, mask uint64) bool { return s.RegsMask&mask == mask }

// register returns a user register of a sample, or 0 if it was not recorded.
func register(s *record.Sample, number uint64) uint64 {
	bit := uint64(1) << number
	i := bits.OnesCount64(s.RegsMask & (bit - 1))
	if s.RegsMask&bit != 0 && i < len(s.Regs) {
		return s.Regs[i]
	}
	return 0
}

// Register returns one of a sample's general user registers, by its DWARF number, if it was recorded.
func Register(s *record.Sample, dwarfNumber int) (value uint64, ok bool) {
	general := archOf(s).general
	if uint(dwarfNumber) >= uint(len(general)) || !has(s, 1<<general[dwarfNumber]) {
		return 0, false
	}
	return register(s, general[dwarfNumber]), true
}
