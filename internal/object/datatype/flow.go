package datatype

import (
	"slices"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/insn"
)

const (
	// freePasses is how often a block's state is worked out afresh. After that it
	// may only lose knowledge, so that the passes end.
	freePasses = 3
	maxPasses  = 16
)

// A flow follows types forward through the blocks of one function at a time.
// It is not safe for concurrent use.
type flow struct {
	*typeReader
	image        *image
	globals      map[globalKey]*global
	knownCallees map[dwarf.Entry]callee
	goCallees    map[uint64]callee
	g            *value // see goroutine

	// Of the function in hand.
	code            *insn.Function
	abi             *abi
	hasFramePointer bool
	locals          locals
	reader          localsReader
	blocks          []blockState
	order           []int // of the blocks that matter: each after all that lead to it, loops aside
	// body is the stack and frame pointers after the prologue, for blocks that control enters unseen.
	body struct {
		stackPointer, framePointer value
		known, fromJump            bool
	}

	current    state
	values     []value // behind the states
	slotRoom   []slot  // behind their slots
	slotBuffer []slot
	regBuffer  []value
}

type blockState struct {
	in, out        state
	position       int // in order, or -1
	tree           int // the block without a known way in from which it was first reached
	reached, stale bool
}

func newFlow(us *units, m *image) *flow {
	f := &flow{
		typeReader: newTypeReader(us), image: m,
		globals: map[globalKey]*global{}, knownCallees: map[dwarf.Entry]callee{}, goCallees: map[uint64]callee{},
	}
	f.reader = localsReader{typeReader: f.typeReader, locals: &f.locals}
	return f
}

// run finds the state at the start of each block that leads to a wanted instruction.
func (f *flow) run(code *insn.Function, function dwarf.Entry, wanted []int) {
	f.code, f.abi = code, abiOf(code.Arch)
	f.body.known, f.body.fromJump, f.hasFramePointer = false, false, f.usesFramePointer()
	f.slotRoom = f.slotRoom[:0]
	f.orderBlocks(wanted)
	f.reader.read(function, code, f.followedCode())
	n := int(f.abi.registers)
	f.values = emptied(f.values, n*(2*len(f.order)+1))
	take := func() state {
		f.values = f.values[:len(f.values)+n]
		return state{regs: f.values[len(f.values)-n:]}
	}
	f.current = take()
	for _, b := range f.order {
		f.blocks[b].in, f.blocks[b].out, f.blocks[b].stale = take(), take(), true
	}
	for pass := range maxPasses {
		if !f.makePass(pass >= freePasses) {
			return
		}
	}
	for _, b := range f.order {
		f.setUnknown(&f.blocks[b].in, b)
	}
}

// orderBlocks puts the blocks that lead to wanted instructions in reverse postorder.
func (f *flow) orderBlocks(wanted []int) {
	blocks := f.code.Blocks
	f.blocks, f.order = zeroed(f.blocks, len(blocks)), f.order[:0]
	const unwanted, unvisited, visited = 0, 1, 2
	marks := make([]uint8, len(blocks))
	pending := []int{0}
	for _, i := range wanted {
		pending = append(pending, f.code.BlockOf(i))
	}
	hasOpen := false
	for len(pending) > 0 {
		b := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if marks[b] == unwanted {
			marks[b], hasOpen = unvisited, hasOpen || blocks[b].Open
			pending = append(pending, blocks[b].Preds...)
		}
	}
	for b := range marks {
		f.blocks[b].position = -1
		if hasOpen { // any block may be the one that shows the frame
			marks[b] = unvisited
		}
	}
	type visit struct{ block, next int }
	var stack []visit
	for root := range blocks {
		if marks[root] != unvisited || root > 0 && !blocks[root].Open {
			continue
		}
		first := len(f.order)
		marks[root], stack = visited, append(stack, visit{block: root})
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			succs := blocks[top.block].Succs
			if top.next == len(succs) {
				f.order, stack = append(f.order, top.block), stack[:len(stack)-1]
				continue
			}
			next := succs[top.next]
			top.next++
			if marks[next] == unvisited {
				marks[next], stack = visited, append(stack, visit{block: next})
			}
		}
		slices.Reverse(f.order[first:])
		for _, b := range f.order[first:] {
			f.blocks[b].tree = root
		}
	}
	for position, b := range f.order {
		f.blocks[b].position = position
	}
}

// followedCode returns the addresses of the blocks that matter, in ascending order.
func (f *flow) followedCode() []dwarf.Range {
	followed := f.reader.followed[:0]
	for b, block := range f.code.Blocks {
		if f.blocks[b].position < 0 {
			continue
		}
		start, end := f.code.Insts[block.First].Addr, f.code.Insts[block.End-1].End()
		if last := len(followed) - 1; last >= 0 && followed[last].End == start {
			followed[last].End = end
		} else {
			followed = append(followed, dwarf.Range{Start: start, End: end})
		}
	}
	return followed
}

// makePass works out each block whose predecessors have changed, and reports whether another pass is due.
func (f *flow) makePass(onlyLose bool) (again bool) {
	s := &f.current
	for _, b := range f.order {
		block, own := &f.code.Blocks[b], &f.blocks[b]
		if !own.stale {
			continue
		}
		own.stale = false
		f.enterBlock(s, b)
		if own.reached && onlyLose {
			f.keepCommon(s, &own.in)
		}
		if own.reached && s.equal(&own.in) {
			continue
		}
		own.in.set(s)
		for i := block.First; i < block.End; i++ {
			f.applyStatements(s, i)
			f.execute(s, i)
		}
		if own.reached && s.equal(&own.out) {
			continue
		}
		own.out.set(s)
		own.reached = true
		for _, next := range block.Succs {
			if position := f.blocks[next].position; position >= 0 {
				f.blocks[next].stale = true
				again = again || position <= own.position
			}
		}
	}
	return again
}

// keepCommon leaves in s what also held in an earlier pass.
func (f *flow) keepCommon(s, earlier *state) {
	f.regBuffer = append(f.regBuffer[:0], s.regs...)
	fresh := state{f.regBuffer, s.slots}
	s.set(earlier)
	f.join(s, &fresh, false)
}

// enterBlock sets s to what holds on every way into a block.
func (f *flow) enterBlock(s *state, b int) {
	block, own := &f.code.Blocks[b], &f.blocks[b]
	started := b == 0 || block.Open
	if started {
		f.setUnknown(s, b)
	}
	for _, looped := range [...]bool{false, true} {
		for _, from := range block.Preds {
			switch pred := &f.blocks[from]; {
			case !pred.reached || looped != (pred.position >= own.position):
			case !started:
				s.set(&pred.out)
				started = true
			case b == 0: // Go starts over after it has grown the stack
			case block.Open:
				if !looped {
					s.regs[f.abi.stackPointer] = pred.out.regs[f.abi.stackPointer]
				}
			default:
				f.join(s, &pred.out, looped && pred.tree == own.tree)
			}
		}
	}
	if sp := &s.regs[f.abi.stackPointer]; sp.kind != frame || sp.stride != 0 {
		*sp = newAnchor(block.First)
	}
}

// newAnchor returns a stack address that is known only to be the same wherever it is copied.
func newAnchor(instruction int) value {
	return value{kind: frame, anchor: uint16(1 + instruction%(1<<16-1))}
}

// setUnknown sets s to what holds at a block without knowing the way there.
func (f *flow) setUnknown(s *state, b int) {
	for i := range s.regs {
		s.regs[i] = unknown
	}
	s.slots = nil
	switch sp := &s.regs[f.abi.stackPointer]; {
	case b == 0 && f.locals.atEntry:
		*sp = value{kind: frame, anchor: atCFA, offset: f.abi.entryOffset}
	case b > 0 && f.body.known:
		*sp, s.regs[f.abi.framePointer] = f.body.stackPointer, f.body.framePointer
	default:
		*sp = newAnchor(f.code.Blocks[b].First)
	}
	// Assembly may use the register for something else, and has no variables to show it by.
	if f.unit.language == fields.Go && f.locals.hasVariables {
		s.regs[f.abi.goroutine] = f.goroutine()
	}
}

// noteBody remembers the frame at a call or an indirect jump. The first call
// may have pushed arguments, so a jump is the better witness, unless it is a tail call.
func (f *flow) noteBody(s *state, isJump bool) {
	sp, fp := s.regs[f.abi.stackPointer], s.regs[f.abi.framePointer]
	atEntry := sp.anchor == atCFA && sp.offset == f.abi.entryOffset
	switch {
	case f.body.fromJump || f.body.known && atEntry:
		return
	case f.body.known && !isJump && (sp.anchor != f.body.stackPointer.anchor || sp.offset <= f.body.stackPointer.offset):
		return
	case fp.kind != frame || !f.hasFramePointer:
		fp = unknown
	}
	f.body.stackPointer, f.body.framePointer = sp, fp
	f.body.known, f.body.fromJump = true, isJump && !atEntry
}

// usesFramePointer reports whether the prologue points the frame pointer at the frame, for good.
func (f *flow) usesFramePointer() bool {
	writes := 0
	for i := range f.code.Insts {
		if in := &f.code.Insts[i]; in.Writes.Has(f.abi.framePointer) && in.Mem.Use != insn.Read {
			writes++
		}
	}
	return writes == 1
}
