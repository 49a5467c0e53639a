package insn

// Unknown stands for an instruction that cannot be told.
const Unknown = -1

// Retired returns the instruction that had just retired when an interrupt
// named instruction i, or Unknown where control flow alone does not say. An x86
// core takes an interrupt between two instructions, and names the second.
func (f *Function) Retired(i int) int {
	switch {
	case f.Garbled:
		return Unknown
	case f.Insts[i].Kind == Rep:
		return i // it is interrupted in its middle
	}
	i = f.beforePadding(i)
	block := &f.Blocks[f.BlockOf(i)]
	switch {
	case i > block.First:
		return f.retiredAt(i - 1)
	case block.Entry || block.Open || len(block.Preds) != 1:
		return Unknown
	}
	return f.retiredAt(f.Blocks[block.Preds[0]].End - 1)
}

// beforePadding returns the first of the nops right before i in its block, or i.
// More nops than an alignment takes are work of their own, as in a test of the front end.
func (f *Function) beforePadding(i int) int {
	const longestPadding = 64
	start := i
	for first := f.Blocks[f.BlockOf(i)].First; start > first && f.Insts[start-1].Kind == Padding; start-- {
		if i-start == longestPadding {
			return i
		}
	}
	return start
}

// retiredAt returns what to blame when control has come from instruction i.
func (f *Function) retiredAt(i int) int {
	switch {
	case f.Insts[i].Kind == Call:
		return Unknown // what retired was the callee's return
	case i > 0 && f.DecidesBranch(i-1):
		return i - 1
	}
	return i
}

// DecidesBranch reports whether instruction i is a compare, or arithmetic that
// reads memory, with a conditional jump after it. Cores retire the two as one.
func (f *Function) DecidesBranch(i int) bool {
	inst := &f.Insts[i]
	return inst.traits&fusible != 0 && (inst.Writes == 0 || inst.Mem.Use == Read) &&
		i+1 < f.Blocks[f.BlockOf(i)].End && f.Insts[i+1].Flow == CondJump
}

// Accessed returns the instruction whose access to memory set off a watchpoint
// that named instruction i, or Unknown. The trap comes right after the access,
// so of the ways that lead to i, only those that end in one count.
func (f *Function) Accessed(i int) int {
	if f.Garbled {
		return Unknown
	}
	afterAccess := false
	if i > 0 {
		before := &f.Insts[i-1]
		afterAccess = before.fallsThrough() && before.Kind != Call && (before.Mem.Use.Reads() || before.Mem.Use.Writes())
	}
	switch isRep := f.Insts[i].Kind == Rep; {
	case isRep && afterAccess && !f.Insts[i-1].Mem.inFrame():
		return Unknown
	case isRep:
		return i
	case afterAccess:
		return i - 1
	}
	return Unknown
}

// inFrame reports whether an amd64 operand looks like a local variable or a
// saved register, which is as good as always in the cache. Optimized code keeps
// other pointers in rbp too, but seldom reads below them.
func (m Mem) inFrame() bool {
	return m.Index == NoReg && (m.Base == RSP || m.Base == RBP && (m.Disp < 0 || m.Stack))
}
