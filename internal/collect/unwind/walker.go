package unwind

import (
	"encoding/binary"

	"github.com/hwprof/hwprof/sampler/record"
)

// registers are those of one frame.
type registers struct{ pc, sp, fp, lr, bx uint64 }

// A walker steps from frame to frame through a stack copy. It also keeps its
// place in the kernel's frame-pointer chain, so that the chain can take over.
type walker struct {
	registers
	arch *arch
	// sample has the other registers. It is nil after the first step, since no table is read for those.
	sample *record.Sample
	// interrupted says that pc is the next instruction to run, not a return address.
	interrupted bool
	// spUnsure says that sp is only a lower bound, since no table described the last frame.
	spUnsure bool

	base   uint64 // the address of the copy
	memory []byte
	// missed is the last address that a step wanted and the copy lacks, or 0.
	missed uint64

	// chain has the return addresses that the kernel found from chainFP on.
	chain   []uint64
	chainFP uint64
}

// address returns an address inside the frame's current instruction.
func (w *walker) address() uint64 {
	if w.interrupted {
		return w.pc
	}
	return w.pc - 1
}

func (w *walker) load(addr uint64) uint64 {
	if offset := addr - w.base; offset < uint64(len(w.memory)) && uint64(len(w.memory))-offset >= 8 {
		return binary.LittleEndian.Uint64(w.memory[offset:])
	}
	w.missed = max(addr, 1)
	return 0
}

func plus(addr uint64, offset int32) uint64 { return addr + uint64(offset) }

func (w *walker) cfa(r *rule) uint64 {
	switch r.kind {
	case fromSP:
		if w.spUnsure && r.savesRecord() {
			return plus(w.fp, -r.fp)
		}
		return plus(w.sp, r.offset)
	case fromFP:
		return plus(w.fp, r.offset)
	case fromBX:
		return plus(w.bx, r.offset)
	case fromOther:
		return plus(w.scratch(r), r.offset)
	case loadSP:
		return plus(w.load(plus(w.sp, r.offset)), int32(r.add))
	}
	return plus(w.load(plus(w.fp, r.offset)), int32(r.add))
}

// scratch returns the register that a rule names in add, or 0 if that is not known.
func (w *walker) scratch(r *rule) uint64 {
	if w.sample == nil {
		return 0
	}
	value, _ := Register(w.sample, int(r.add))
	return value
}

func (w *walker) fpPointsAtFrameRecord(r *rule) bool {
	if r.kind == fromOther && r.flags&realigned != 0 { // gcc's rule outlasts the record at both ends
		return w.sp <= w.fp && w.fp < w.cfa(r)
	}
	return r.fpPointsAtFrameRecord(w.sp, w.fp) || w.spUnsure && r.savesRecord()
}

// leftC reports whether this is Go's entry from C, seen from the goroutine's
// stack, while fp still points into the stack that C ran on.
func (w *walker) leftC(r *rule) bool {
	return r.flags&callback != 0 && !w.interrupted && !w.fpPointsAtFrameRecord(r)
}

// inStep reports whether the rest of the kernel's chain is a walk from fp.
func (w *walker) inStep() bool { return w.fp == w.chainFP }

// step moves to the caller. If it fails, the registers are as they were.
func (w *walker) step(r *rule) bool {
	w.missed = 0
	var next registers
	var hasRecord bool // the frame had a frame record, so the kernel's chain has an entry for it
	switch {
	case r.kind == signal:
		at := &w.arch.signal
		next = registers{pc: w.load(w.sp + at.pc), sp: w.load(w.sp + at.sp), fp: w.load(w.sp + at.fp), lr: w.load(w.sp + at.lr), bx: w.load(w.sp + at.bx)}
		hasRecord = w.arch.hasLinkRegister // arm64's kernel adds a frame record of its own
	case (r.kind == fromOther || r.flags&raInRegister != 0) && w.scratch(r) == 0:
		return false
	case r.described():
		hasRecord = w.fpPointsAtFrameRecord(r)
		next = w.restore(r, hasRecord)
	case w.fp >= w.sp && w.fp%8 == 0:
		next, hasRecord = registers{pc: w.load(w.fp+8) & w.arch.addressMask, sp: w.fp + 16, fp: w.load(w.fp)}, true
	default:
		return false
	}
	// Only a function that was interrupted can have no frame at all.
	if w.missed != 0 || r.kind != signal && (next.sp < w.sp || next.sp == w.sp && !w.interrupted) {
		return false
	}
	if hasRecord && w.inStep() {
		// The kernel may have walked at another moment than it copied, and then its later frames are not this stack's.
		if len(w.chain) > 0 && w.chain[0]&w.arch.addressMask != next.pc && r.kind != signal {
			w.chain = nil
		}
		w.chain, w.chainFP = w.chain[min(1, len(w.chain)):], next.fp
	}
	// On arm64 a frame record may lie anywhere in its frame.
	w.spUnsure = w.arch.hasLinkRegister && (r.kind == noTable || r.kind == switched || r.flags&sizeUnknown != 0)
	w.registers, w.sample, w.interrupted = next, nil, r.kind == signal
	return true
}

// restore returns the caller's registers.
func (w *walker) restore(r *rule, hasRecord bool) registers {
	cfa := w.cfa(r)
	next := registers{pc: w.lr, sp: cfa, fp: w.fp, bx: w.bx}
	if w.missed != 0 {
		return next
	}
	if r.ra != 0 {
		next.pc = w.load(plus(cfa, r.ra))
	}
	if r.flags&raInRegister != 0 {
		next.pc = w.scratch(r)
	}
	next.pc &= w.arch.addressMask
	// A slot below sp has been popped already: compilers do not say so on amd64.
	slot := plus(cfa, r.bx)
	if r.bx != 0 && slot >= w.sp {
		next.bx = w.load(slot)
	}
	slot = plus(cfa, r.fp)
	switch {
	case r.flags&realigned != 0 && hasRecord:
		next.fp = w.load(w.fp)
	case r.fp == 0 || r.flags&goCode != 0 && !hasRecord && w.interrupted:
	case r.flags&goCode != 0 && slot < w.base:
		next.fp = cfa - 8 // on arm64 each Go function keeps its record just below sp
	case slot >= w.sp || r.flags&goCode != 0:
		next.fp = w.load(slot)
	}
	return next
}
