package insn

import (
	"encoding/binary"
	"slices"
	"sort"
	"sync"
)

var le = binary.LittleEndian

// The architectures, as Go names them.
const (
	AMD64 = "amd64"
	ARM64 = "arm64"
)

// A Function is code that was decoded from its start. On amd64 the decoding
// ends at the first Invalid instruction, since nothing says where the next begins.
type Function struct {
	Arch       string
	Start, End uint64
	Insts      []Inst
	Blocks     []Block
	// Garbled says that some bytes are no instruction, or that a jump leads
	// into the middle of one. All blocks are then Open.
	Garbled bool

	code []byte
	room *room
}

// room is the memory behind a function, which the next one can take over.
// Instructions take 30 times the room of their code, and a profile has thousands of functions.
type room struct {
	code   []byte
	insts  []Inst
	blocks []Block
	edges  []int
	// By instruction, while the blocks are made.
	starts           []bool
	targets, blockOf []int32
}

var rooms = sync.Pool{New: func() any { return &room{} }}

// zeroed returns n zeros, in the buffer if it is large enough.
func zeroed[T any](buffer []T, n int) []T {
	if n > cap(buffer) {
		return make([]T, n, n+n/4)
	}
	clear(buffer[:n])
	return buffer[:n]
}

// A Block is instructions that run one after another. A call does not end one.
type Block struct {
	First, End   int   // it is Insts[First:End]
	Preds, Succs []int // indexes of blocks, Preds in order; padding that never runs has none
	Entry        bool  // the function starts here
	// Open says that control may also come from somewhere that is not in Preds:
	// from the unwinder to a landing pad, from the function's cold part, or
	// from an indirect jump whose targets are not known.
	Open bool

	inLoop bool // a jump from here or further on leads back to here or before
}

// DecodeAMD64 decodes the instruction at the start of code, which must not be empty.
func DecodeAMD64(code []byte, addr uint64) (inst Inst) {
	decodeAMD64(&inst, code, addr)
	return inst
}

func decoderOf(arch string) func(*Inst, []byte, uint64) {
	switch arch {
	case AMD64:
		return decodeAMD64
	case ARM64:
		return decodeARM64
	}
	return nil
}

// sweep finds the instructions, but no blocks. It copies the code, which may be mapped from a file.
func sweep(arch string, code []byte, start uint64) *Function {
	decode, end := decoderOf(arch), start+uint64(len(code))
	if decode == nil || end <= start {
		return nil
	}
	r := rooms.Get().(*room)
	code = append(r.code[:0], code...)
	likely := len(code)/3 + 4
	if likely > cap(r.insts) {
		// slices.Grow would copy the old ones and clear the rest. Fresh pages cost nothing until they are used.
		r.insts = make([]Inst, 0, max(likely, 2*cap(r.insts)))
	}
	f := &Function{Arch: arch, Start: start, End: end, Insts: r.insts[:0], code: code, room: r}
	for at := 0; at < len(code) && !f.Garbled; {
		f.Insts = slices.Grow(f.Insts, 1)[:len(f.Insts)+1]
		inst := &f.Insts[len(f.Insts)-1]
		decode(inst, code[at:], start+uint64(at))
		at += int(inst.Len)
		f.Garbled = inst.Kind == Invalid
	}
	r.code, r.insts = code, f.Insts
	return f
}

// Release lets a later function use the memory of this one, which may be nil.
func (f *Function) Release() {
	if f != nil && f.room != nil {
		rooms.Put(f.room)
		f.Insts, f.Blocks, f.code, f.room = nil, nil, nil, nil
	}
}

// Contains reports whether an address lies in the function, which may be nil.
func (f *Function) Contains(addr uint64) bool { return f != nil && f.Start <= addr && addr < f.End }

// Index returns the last instruction that starts at or before addr, and
// whether it starts right there. Before the function the index is -1.
func (f *Function) Index(addr uint64) (i int, ok bool) {
	i = sort.Search(len(f.Insts), func(i int) bool { return f.Insts[i].Addr > addr }) - 1
	return i, i >= 0 && f.Insts[i].Addr == addr
}

// BlockOf returns the index of the block that holds instruction i.
func (f *Function) BlockOf(i int) int {
	return sort.Search(len(f.Blocks), func(b int) bool { return f.Blocks[b].End > i })
}

func (f *Function) bytesOf(i int) []byte {
	return f.code[f.Insts[i].Addr-f.Start:][:f.Insts[i].Len]
}
