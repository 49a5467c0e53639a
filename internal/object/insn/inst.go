// Package insn decodes the machine code of amd64 and arm64 functions: where
// each instruction begins, what it does to memory and registers, and which
// instructions can run just before it.
package insn

// A Reg is a general register, by its DWARF number. On amd64 0 to 15 are rax,
// rdx, rcx, rbx, rsi, rdi, rbp, rsp and r8 to r15. On arm64 0 to 30 are x0 to
// x30, and 31 is sp; the zero register is NoReg.
type Reg uint8

// NoReg stands where an instruction has no general register.
const NoReg Reg = 0xff

// The amd64 registers that instructions use implicitly, and arm64's special ones.
const (
	RAX Reg = iota
	RDX
	RCX
	RBX
	RSI
	RDI
	RBP
	RSP

	X29 Reg = 29 // the frame pointer
	X30 Reg = 30 // the link register
	SP  Reg = 31
)

// A RegSet has a bit for each Reg.
type RegSet uint32

// AllRegs is what an instruction may write when nothing is known of it.
const AllRegs = ^RegSet(0)

// Has reports whether r is in the set. NoReg never is.
func (s RegSet) Has(r Reg) bool { return s&setOf(r) != 0 }

func setOf(regs ...Reg) (s RegSet) {
	for _, r := range regs {
		s |= 1 << r
	}
	return s
}

// A Kind is what an instruction is most likely to wait for.
type Kind uint8

// The kinds. Inst.Mem tells whether a Divide, Branch or Call also reads memory.
const (
	Other   Kind = iota
	Load         // reads memory, pop included
	Store        // writes memory, or reads and writes it without a lock
	Atomic       // locked, exclusive, or an exchange with memory
	Divide       // a division or a square root
	Branch       // any jump
	Call         // any call, but not a system call
	Return       // any return
	Rep          // a repeated string instruction, which interrupts can split
	Padding      // nop, and int3
	Invalid      // bytes that are no instruction
)

func (k Kind) String() string {
	return [...]string{"other", "load", "store", "atomic", "divide", "branch", "call", "return", "rep", "padding", "invalid"}[k]
}

// A Flow says where a function goes on after an instruction.
type Flow uint8

// The flows.
const (
	Next         Flow = iota // to the next instruction; so does a call, if it returns
	Jump                     // to Target
	CondJump                 // to Target or the next
	IndirectJump             // to an address in a register or in memory
	Stop                     // nowhere: a return or a trap
)

// A Use is what an instruction does with its memory operand.
type Use uint8

// The uses.
const (
	NoMem Use = iota
	Read
	Write
	ReadWrite
	AddressOnly // lea
	Prefetch    // prefetches, and cache-line flushes
	Ignored     // a long nop
)

// Reads reports whether the program gets data from the operand.
func (u Use) Reads() bool { return u == Read || u == ReadWrite }

// Writes reports whether the operand may change.
func (u Use) Writes() bool { return u == Write || u == ReadWrite }

// A Segment is the base that amd64 adds for thread-local data.
type Segment uint8

// The segments.
const (
	NoSegment Segment = iota
	FS
	GS
)

// A Mem is a memory operand: Size bytes at Base + Index×Scale + Disp, with the
// registers as they were before the instruction. With neither register, Disp is
// one of the file's own addresses.
type Mem struct {
	Disp        int64
	Size        uint16 // 0 where it is not known
	Use         Use
	Base, Index Reg
	Scale       uint8
	Segment     Segment
	// PCRelative says that Disp was worked out from the instruction's address,
	// and so moves with the file.
	PCRelative bool
	// Stack marks the implicit operand of push, pop, call, ret and leave. One
	// that also has an explicit operand, like call *8(%rax), shows that instead.
	Stack bool
	// Inexact says that the sum is not quite the address: the index is a vector
	// or 32 bits wide, or there is an offset that the encoding does not give.
	Inexact bool
}

// An Op is the form of an Effect.
type Op uint8

// The ops.
const (
	// Sum is Dst = Src + Index×Scale + Imm, where either register may be NoReg:
	// moves, constants, lea, add, sub, left shifts and multiplies by a constant.
	Sum Op = iota + 1
	// FileAddress is Dst = Imm, one of the file's own addresses: a
	// RIP-relative lea, adr and adrp.
	FileAddress
	// LoadReg is Dst = the Size bytes that lie Imm bytes into Inst.Mem.
	LoadReg
	// StoreReg puts Src Imm bytes into Inst.Mem. Src is NoReg for a constant.
	StoreReg
	// AddMem is Dst = Src + Scale × the contents of Inst.Mem. Scale is 1 or -1.
	AddMem
	// Select is Dst = Src or Index: cmov, csel. NoReg is zero.
	Select
	// SelectMem is Dst = Src or the contents of Inst.Mem.
	SelectMem
	// Mask is Dst = Src & Imm.
	Mask
	// Number makes Dst a result that is no address: of a right shift, a
	// product, a quotient, a bit count or a condition.
	Number
)

// An Effect is one simple thing that an instruction does. All the effects of an
// instruction see the registers as they were before it.
type Effect struct {
	Imm             int64
	Scale           int32
	Op              Op
	Dst, Src, Index Reg
	// Size is the width in bytes. Below 8 the result is cut or extended, so it is no pointer.
	Size uint8
}

// An Inst is one instruction.
type Inst struct {
	Addr   uint64 // the file's own, as objdump shows it
	Target uint64 // of a direct jump or call
	Mem    Mem
	// Writes has every general register that may change, and all of them where
	// the opcode is not known. One that no Effect sets holds an unknown value.
	// What a callee changes is not included, and a call keeps the stack pointer.
	Writes RegSet
	Len    uint8
	Kind   Kind
	Flow   Flow

	traits  trait
	count   uint8
	effects [3]Effect
}

// A trait is something that only this package's own analyses ask.
type trait uint8

const (
	fusible trait = 1 << iota // may be fused with a conditional jump after it
	quick                     // takes about a cycle once its operands are there
	trap                      // int3
	testsWithAL
)

// IsGoNilCheck reports whether the instruction is what Go's compiler checks a pointer with: a load of
// its first byte that nothing uses. That is test %al,(reg), and on arm64 a load into the scratch register.
func (i *Inst) IsGoNilCheck() bool {
	const scratch Reg = 27
	m := &i.Mem
	readsFirstByte := m.Use == Read && m.Size == 1 && m.Base != NoReg && m.Index == NoReg && m.Disp == 0
	return readsFirstByte && (i.traits&testsWithAL != 0 || i.Writes == setOf(scratch))
}

// End returns the address after the instruction.
func (i *Inst) End() uint64 { return i.Addr + uint64(i.Len) }

// Effects returns the instruction's simple effects.
func (i *Inst) Effects() []Effect { return i.effects[:i.count] }

func (i *Inst) add(e Effect) {
	i.effects[i.count] = e
	i.count++
	i.Writes |= setOf(e.Dst)
}

func (i *Inst) sum(dst, src, index Reg, scale int32, imm int64, size uint8) {
	if index == NoReg {
		scale = 0
	}
	i.set(Effect{Op: Sum, Dst: dst, Src: src, Index: index, Scale: scale, Imm: imm, Size: size})
}

// set adds an effect on a register, unless that is arm64's zero register.
func (i *Inst) set(e Effect) {
	if e.Dst != NoReg {
		i.add(e)
	}
}

func (i *Inst) move(dst, src Reg, size uint8)      { i.sum(dst, src, NoReg, 0, 0, size) }
func (i *Inst) constant(dst Reg, v int64, n uint8) { i.sum(dst, NoReg, NoReg, 0, v, n) }

func (i *Inst) number(dst Reg, size uint8) {
	i.set(Effect{Op: Number, Dst: dst, Src: NoReg, Index: NoReg, Size: size})
}

func (i *Inst) fileAddress(dst Reg, addr int64) {
	i.set(Effect{Op: FileAddress, Dst: dst, Src: NoReg, Index: NoReg, Imm: addr, Size: 8})
}

func (i *Inst) load(dst Reg, offset int64, size uint8) {
	i.set(Effect{Op: LoadReg, Dst: dst, Src: NoReg, Index: NoReg, Imm: offset, Size: size})
}

func (i *Inst) store(src Reg, offset int64, size uint8) {
	i.add(Effect{Op: StoreReg, Dst: NoReg, Src: src, Index: NoReg, Imm: offset, Size: size})
}

// kindByUse gives an instruction with no other kind that of its memory operand.
func (i *Inst) kindByUse() {
	switch {
	case i.Kind != Other:
	case i.Mem.Use.Writes():
		i.Kind = Store
	case i.Mem.Use.Reads():
		i.Kind = Load
	}
}
