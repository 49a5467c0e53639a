package insn

import "slices"

// surroundings is what the rest of its file says about a function.
type surroundings struct {
	// read returns the file's bytes from an address on. It may be nil.
	read func(addr uint64) []byte
	// isCode reports whether an address lies among the file's instructions.
	isCode func(addr uint64) bool
	// entries has the addresses to which other parts of the function jump.
	entries []uint64
	// neverReturns tells it of the function at an address. It may be nil.
	neverReturns func(addr uint64) bool
}

// link divides the function into blocks and joins them.
func (f *Function) link(around surroundings) {
	tables := f.jumpTables(around)
	r := f.room
	r.starts, r.targets = zeroed(r.starts, len(f.Insts)+1), zeroed(r.targets, len(f.Insts))
	starts := r.starts
	starts[0] = true
	for i := range f.Insts {
		inst := &f.Insts[i]
		r.targets[i] = Unknown
		if target, ok := f.directTarget(inst); ok {
			starts[target], r.targets[i] = true, int32(target)
		}
		// Padding after a jump is a block of its own, since it may never run.
		endsPadding := inst.Kind == Padding && i+1 < len(f.Insts) && f.Insts[i+1].Kind != Padding && f.followsStop(i)
		starts[i+1] = starts[i+1] || inst.Flow != Next && inst.traits&trap == 0 || endsPadding ||
			inst.traits&trap != 0 && i+1 < len(f.Insts) && f.Insts[i+1].Kind != Padding
	}
	for _, targets := range tables {
		for _, target := range targets {
			starts[target] = true
		}
	}
	var entered []int
	for _, addr := range around.entries {
		if i, ok := f.landing(addr); ok {
			starts[i], entered = true, append(entered, i)
		}
	}
	blockOf := f.divide(starts)
	f.join(blockOf, tables, around)
	for _, i := range entered {
		f.Blocks[blockOf[i]].Open = true
	}
	f.markOpen(tables)
	f.markLoops()
}

func (f *Function) markLoops() {
	loopEnd := 0
	for b := 1; b < len(f.Blocks); b++ { // Go's stack check jumps back to the entry, which makes no loop
		block := &f.Blocks[b]
		if len(block.Preds) > 0 {
			loopEnd = max(loopEnd, block.Preds[len(block.Preds)-1])
		}
		block.inLoop = loopEnd >= b
	}
}

// followsStop reports whether the run of padding that ends at i comes after an
// instruction that does not go on to it.
func (f *Function) followsStop(i int) bool {
	for i > 0 && f.Insts[i].Kind == Padding {
		i--
	}
	return !f.Insts[i].fallsThrough()
}

func (i *Inst) fallsThrough() bool { return i.Flow == Next || i.Flow == CondJump }

// directTarget returns the instruction of this function to which inst jumps.
func (f *Function) directTarget(inst *Inst) (target int, ok bool) {
	if inst.Flow != Jump && inst.Flow != CondJump || !f.Contains(inst.Target) {
		return 0, false
	}
	return f.landing(inst.Target)
}

// landing returns the instruction that a jump to addr runs. A jump to anywhere
// else shows that the function was not decoded as it runs.
func (f *Function) landing(addr uint64) (i int, ok bool) {
	const lock = 0xf0
	i, ok = f.Index(addr)
	// glibc jumps over the lock prefix while a process has one thread.
	ok = ok || f.Arch == AMD64 && addr == f.Insts[i].Addr+1 && f.bytesOf(i)[0] == lock
	f.Garbled = f.Garbled || !ok
	return i, ok
}

// divide makes the blocks, and returns the block of each instruction.
func (f *Function) divide(starts []bool) (blockOf []int32) {
	r, count := f.room, 0
	r.blockOf = zeroed(r.blockOf, len(f.Insts))
	blockOf = r.blockOf
	for i := range f.Insts {
		if starts[i] {
			count++
		}
		blockOf[i] = int32(count - 1)
	}
	r.blocks = zeroed(r.blocks, count)
	f.Blocks = r.blocks
	for i, b := range blockOf {
		if starts[i] {
			f.Blocks[b].First = i
		}
		f.Blocks[b].End = i + 1
	}
	f.Blocks[0].Entry = true
	return blockOf
}

func (f *Function) join(blockOf []int32, tables map[int][]int, around surroundings) {
	// Most blocks have no more than two edges each way, and share one allocation.
	r := f.room
	r.edges = zeroed(r.edges, 4*len(f.Blocks))
	for b := range f.Blocks {
		f.Blocks[b].Preds, f.Blocks[b].Succs = r.edges[4*b:][:0:2], r.edges[4*b+2:][:0:2]
	}
	edge := func(from, toInst int) {
		to := &f.Blocks[blockOf[toInst]]
		if n := len(to.Preds); n == 0 || to.Preds[n-1] != from {
			to.Preds = append(to.Preds, from)
			f.Blocks[from].Succs = append(f.Blocks[from].Succs, int(blockOf[toInst]))
		}
	}
	for b := range f.Blocks {
		last := f.Blocks[b].End - 1
		if target := r.targets[last]; target != Unknown {
			edge(b, int(target))
		}
		if f.Insts[last].Flow == IndirectJump {
			for _, target := range tables[last] {
				edge(b, target)
			}
		}
	}
	// Only now is it known which padding nothing leads to.
	for b := range len(f.Blocks) - 1 {
		next := f.Blocks[b].End
		if f.Insts[next-1].fallsThrough() && !f.isDeadPadding(b) && !f.endsForGood(b, around) {
			edge(b, next)
		}
	}
	for b := range f.Blocks {
		slices.Sort(f.Blocks[b].Preds)
		f.Blocks[b].Preds = slices.Compact(f.Blocks[b].Preds)
		slices.Sort(f.Blocks[b].Succs)
		f.Blocks[b].Succs = slices.Compact(f.Blocks[b].Succs)
	}
}

func (f *Function) isDeadPadding(b int) bool {
	block := &f.Blocks[b]
	if len(block.Preds) > 0 || block.Entry {
		return false
	}
	for i := block.First; i < block.End; i++ {
		if f.Insts[i].Kind != Padding {
			return false
		}
	}
	return true
}

func (f *Function) markOpen(tables map[int][]int) {
	orphans := false
	for b := range f.Blocks {
		block := &f.Blocks[b]
		if len(block.Preds) == 0 && !block.Entry && !f.isDeadPadding(b) {
			block.Open, orphans = true, true
		}
	}
	// A jump table has cases that nothing else leads to. Without such code, an
	// indirect jump leaves the function.
	all := f.Garbled
	for b := 0; b < len(f.Blocks) && orphans && !all; b++ {
		last := f.Blocks[b].End - 1
		all = f.Insts[last].Flow == IndirectJump && len(tables[last]) == 0 && !f.isTailCall(&f.Blocks[b])
	}
	for b := 0; b < len(f.Blocks) && all; b++ {
		f.Blocks[b].Open = !f.isDeadPadding(b)
	}
}

// isTailCall reports whether the indirect jump that ends a block goes to
// another function: through one pointer in memory, or with the frame given up.
func (f *Function) isTailCall(block *Block) bool {
	if m := f.Insts[block.End-1].Mem; m.Use == Read && m.Index == NoReg && m.Base != RSP && m.Base != RBP {
		return true
	}
	sp := RSP
	if f.Arch == ARM64 {
		sp = SP
	}
	for i := block.End - 1; i >= block.First; i-- {
		for _, e := range f.Insts[i].Effects() {
			if e.Dst == sp {
				return e.Op == Sum && e.Imm > 0
			}
		}
	}
	return false
}
