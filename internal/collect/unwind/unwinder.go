package unwind

import (
	"slices"

	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/sampler/record"
)

// An Unwinder makes call stacks. The zero value is ready, for one goroutine.
type Unwinder struct {
	cache  addressCache
	walker walker
	tally  stackCounts
	guess  addressInfo
	buffer []uint64 // reused for each stack
	copies copySizes
	// skipping is the file of the outermost function so far whose caller the chain passed over, or nil.
	skipping *fileTable
}

// appendUser adds a sample's user frames to stack, leaf first. A caller's address
// lies inside its call instruction. chain is the user part of the sample's
// call chain. ip, unless 0, is the instruction that the event is charged to,
// which on precise hardware ran a little before the interrupt.
func (u *Unwinder) appendUser(stack []uint64, s *record.Sample, chain []uint64, ip uint64, space *addrspace.Space) []uint64 {
	u.cache.enter(space)
	leaf := len(stack)
	a := archOf(s)
	switch {
	case len(s.Branches) > 0:
		stack = u.appendBranches(stack, s, chain, ip)
	case u.canUnwind(s, a, chain):
		stack = u.appendUnwound(stack, s, a, chain)
	case len(chain) > 0:
		stack = u.appendImported(stack, s, a, chain)
	case ip != 0:
		return append(stack, ip)
	default:
		return stack
	}
	u.tally.stacks++
	if ip != 0 && stack[leaf] != ip {
		stack = u.undoSkid(stack, leaf, ip)
	}
	return stack
}

// canUnwind reports whether a sample has the registers to start from.
func (u *Unwinder) canUnwind(s *record.Sample, a *arch, chain []uint64) bool {
	if !has(s, a.frameRegs|1<<a.perf.pc) {
		return has(s, a.frameRegs) && len(chain) > 0
	}
	return len(s.Stack) > 0 || u.copies.longest(s) > 0 || len(chain) < 2 // perf can record registers alone
}

// Forget drops the tables of files that no later sample will be in.
func (u *Unwinder) Forget(files []*symfile.File) {
	c, gone := &u.cache, map[*fileTable]bool{}
	for _, file := range files {
		if t := c.byFile[file]; t != nil {
			gone[t] = true
			delete(c.byFile, file)
		}
	}
	if len(gone) > 0 {
		c.tables = slices.DeleteFunc(c.tables, func(t *fileTable) bool { return gone[t] })
		clear(c.entries[:])
	}
}

// start puts the walker at the sampled instruction.
func (u *Unwinder) start(s *record.Sample, a *arch, pc uint64, chain []uint64) *walker {
	w := &u.walker
	w.registers = registers{
		pc: pc, sp: register(s, a.perf.sp), fp: register(s, a.perf.fp), lr: register(s, a.perf.lr), bx: register(s, a.perf.bx),
	}
	w.arch, w.sample, w.interrupted, w.spUnsure = a, s, true, false
	u.skipping = nil
	w.base, w.memory, w.missed = w.sp, s.Stack, 0
	w.chain, w.chainFP = chain[min(1, len(chain)):], w.fp
	return w
}

// here returns the addressInfo of the walker's frame.
func (u *Unwinder) here() *addressInfo {
	w := &u.walker
	at := u.cache.at(w.address())
	if at.rule.kind == noTable && w.arch.hasLinkRegister && w.interrupted {
		return u.guessLeaf(at)
	}
	return at
}

// guessLeaf finds the caller of arm64 code that has no table, such as the vDSO.
// A link register that leads to another file is not left over from a call of
// the function's own, so it is the return address. It may be in a frame record already.
func (u *Unwinder) guessLeaf(at *addressInfo) *addressInfo {
	w := &u.walker
	u.guess = *at
	lr, recorded := w.lr&w.arch.addressMask, w.load(w.fp+8)&w.arch.addressMask
	if w.inStep() && len(w.chain) > 0 {
		recorded = w.chain[0]
	}
	caller := u.cache.at(lr - 1).table
	if lr != recorded && caller != nil && caller != u.guess.table {
		u.guess.rule = rule{kind: fromSP, flags: sizeUnknown}
	}
	return &u.guess
}

// isOutermost reports whether nothing calls the code at an address.
func (u *Unwinder) isOutermost(addr uint64) bool {
	kind := u.cache.at(addr).rule.kind
	return kind == outermost || kind == switched // Go's scheduler clears fp when it leaves a goroutine
}

// cut ends a stack early.
func (u *Unwinder) cut(stack []uint64, why Cause) []uint64 {
	u.tally.cut[why]++
	return append(stack, truncated)
}

// end marks a stack that a walk left unfinished, and tallies what the user could do about it.
func (u *Unwinder) end(stack []uint64, s *record.Sample, a *arch, why Cause) []uint64 {
	if why == none || u.cache.isMain(stack[len(stack)-1]) {
		if u.skipping != nil {
			u.tally.addFrameless(u.skipping, u.copies.longest(s))
		}
		return stack
	}
	last := u.cache.at(stack[len(stack)-1])
	short, chainAlone := u.copies.areShort(s), !has(s, 1<<a.perf.pc)
	switch {
	case why == KernelLimit, chainAlone && endsAtKernelLimit(stack, s):
		return u.cut(stack, KernelLimit)
	case chainAlone && !last.rule.described() && last.rule.kind != signal:
		return stack // frame pointers were asked for, and nothing says that they end early
	case s.Mode == record.ModeKernel && (last.table == nil || len(s.Stack) == 0):
		// During exec and exit, the user's registers are those of memory that is gone.
	case last.table != nil && last.table.err != nil: // the damage is reported, and once is enough
	case short && last.rule.described():
		u.tally.addFrameless(last.table, u.copies.longest(s))
	case why == NoTable:
		u.tally.undescribed.add(last.table, 1)
		return u.cut(stack, why)
	default:
		return u.cut(stack, why)
	}
	return append(stack, truncated)
}
