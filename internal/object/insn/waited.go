package insn

import "slices"

const (
	// neighbours is how many instructions each way a count of samples is compared with.
	neighbours = 12
	// leastPeak is the fewest samples from which anything is inferred.
	leastPeak = 5
	// refillLength is how many instructions after a mispredicted branch still wait for it.
	refillLength = 6
	// refillJumps is how many unconditional jumps may lie among those. They compute nothing, and unoptimized code has many.
	refillJumps = 4
	// maxSkew is how many times more samples than the quieter side of a branch
	// one place may have and still owe them to the branch.
	maxSkew = 4
)

// A histogram is the interrupts that named each instruction of a function.
type histogram struct {
	*Function
	samples []uint64
}

// Waited returns, for each instruction of an amd64 function that interrupts
// named, the instruction that the time went to, or Unknown. samples has their
// number for each instruction.
//
// That is the one that had just retired. But where samples stand out from those
// around them, they tell three things that control flow does not: by which way
// a join was reached, that a branch was mispredicted, and that a division held
// up the instruction after it.
func (f *Function) Waited(samples []uint64) (waited []int) {
	h := histogram{f, samples}
	waited = make([]int, len(samples))
	for i, n := range samples {
		waited[i] = Unknown
		if n > 0 && !f.Garbled {
			waited[i] = h.waitedBefore(i)
		}
	}
	if !f.Garbled {
		h.blameMispredictions(waited)
	}
	return waited
}

// WaitedAtPeak returns the instruction that the time went to, or Unknown, if
// nearly all interrupts near instruction i name it.
func (f *Function) WaitedAtPeak(i int) int {
	waited := f.Retired(i)
	if waited == Unknown && !f.Garbled {
		waited, _ = f.onlySlowWayTo(i)
	}
	return waited
}

func (h histogram) waitedBefore(i int) int {
	retired := h.Retired(i)
	switch {
	case !h.standsOut(i, h.samples[i]):
		return retired
	case retired == Unknown:
		slow, contested := h.onlySlowWayTo(i)
		if contested && !h.dominates(i) {
			return Unknown
		}
		return slow
	case retired == i-1 && h.Insts[retired].isQuick():
		// On Zen, a third of a division's samples come one instruction later.
		before := h.Retired(retired)
		if before != Unknown && h.Insts[before].Kind == Divide {
			return before
		}
	}
	return retired
}

func (h histogram) around(i int) []uint64 {
	return h.samples[max(i-neighbours, 0):min(i+neighbours+1, len(h.samples))]
}

// standsOut reports whether n samples are many more than the quiet instructions near i have.
func (h histogram) standsOut(i int, n uint64) bool {
	if n < leastPeak {
		return false
	}
	near := slices.Clone(h.around(i))
	slices.Sort(near)
	return n >= leastPeak+3*near[len(near)/4]
}

// dominates reports whether instruction i has four fifths of the samples near it.
func (h histogram) dominates(i int) bool {
	var all uint64
	for _, n := range h.around(i) {
		all += n
	}
	return 5*h.samples[i] >= 4*all
}

// isQuick reports whether an instruction has nothing of its own to wait for.
func (i *Inst) isQuick() bool {
	return i.traits&quick != 0 && (!i.Mem.Use.Reads() && !i.Mem.Use.Writes() || i.Mem.inFrame())
}

// onlySlowWayTo returns the one instruction before a join that can wait, or Unknown.
// contested says that another way may have some of the samples too.
func (f *Function) onlySlowWayTo(i int) (slow int, contested bool) {
	block := &f.Blocks[f.BlockOf(i)]
	if f.beforePadding(i) != block.First || block.Open {
		return Unknown, false
	}
	// A conditional jump may be mispredicted, and a call may wait for its target.
	slow, contested = Unknown, block.Entry
	for _, pred := range block.Preds {
		last := f.Blocks[pred].End - 1
		from := f.retiredAt(last)
		switch {
		case from == Unknown:
			return Unknown, false
		case f.Insts[from].isQuick():
			contested = contested || f.Insts[last].Flow == CondJump
		case f.runsOnceBefore(last, block):
			contested = true
		case slow != Unknown:
			return Unknown, false
		default:
			slow = from
		}
	}
	return slow, contested
}

// runsOnceBefore reports whether instruction i leads into a loop that starts at
// head, and is in no loop itself.
func (f *Function) runsOnceBefore(i int, head *Block) bool {
	lastPred := &f.Blocks[head.Preds[len(head.Preds)-1]]
	return i < head.First && lastPred.First >= head.First && !f.Blocks[f.BlockOf(i)].inLoop
}

// follower returns the instruction that runs after i, or Unknown if there may be several.
func (f *Function) follower(i int) int {
	inst := &f.Insts[i]
	if inst.Flow == Next && inst.Kind != Call && i+1 < len(f.Insts) {
		return i + 1
	}
	if target, ok := f.Index(inst.Target); ok && inst.Flow == Jump {
		return target
	}
	return Unknown
}

// arrivals counts the samples that a branch to instruction i may have caused at
// once. Some cores take the interrupt before i, and some only once i has come.
// other is where the branch's other side starts.
func (h histogram) arrivals(i, other int) uint64 {
	next := h.follower(i)
	// A miss in a side of one instruction would pass for a peak on both sides.
	if next == Unknown || next == other && !h.Insts[i].staysInCache() {
		return h.samples[i]
	}
	return h.samples[i] + h.samples[next]
}

// blameMispredictions finds the branches with a peak at the start of both
// sides. The pipeline is empty after such a branch, so the samples of the first
// quick instructions on each side are the branch's too.
func (h histogram) blameMispredictions(waited []int) {
	distances := map[int]int{} // from the branch that has claimed an instruction's samples
	for b := range h.Blocks {
		block := &h.Blocks[b]
		branch := block.End - 1
		if h.Insts[branch].Flow != CondJump || len(block.Succs) != 2 {
			continue
		}
		sides := [2]int{h.Blocks[block.Succs[0]].First, h.Blocks[block.Succs[1]].First}
		quieter := min(h.arrivals(sides[0], sides[1]), h.arrivals(sides[1], sides[0]))
		if !h.standsOut(branch, quieter) {
			continue
		}
		for _, side := range sides {
			for distance, i := range h.refill(side) {
				nearest, claimed := distances[i]
				if h.samples[i] <= maxSkew*quieter && (!claimed || distance < nearest) && h.mayOweToRefill(waited[i], i) {
					waited[i], distances[i] = h.mispredicted(branch, distance), distance
				}
			}
		}
	}
}

// mispredicted returns what to blame for the samples at a distance after a
// branch. Those that come after a further instruction did not wait for the memory of its compare.
func (f *Function) mispredicted(branch, distance int) int {
	compare := f.retiredAt(branch)
	if distance > 0 && f.Insts[compare].Mem.Use != NoMem {
		return branch
	}
	return compare
}

// refill returns the instructions from i on that run after nothing that may wait for long.
func (f *Function) refill(i int) (path []int) {
	jumps := 0
	for i != Unknown && len(path) < refillLength+min(jumps, refillJumps) {
		path = append(path, i)
		if f.Insts[i].Flow == Jump {
			jumps++
		}
		if !f.Insts[i].hidesBehindRefill() {
			break
		}
		i = f.follower(i)
	}
	return path
}

// staysInCache is isQuick, but also lets through globals, which a loop has just used.
func (i *Inst) staysInCache() bool {
	isGlobal := i.Mem.Base == NoReg && i.Mem.Index == NoReg
	return i.isQuick() || i.traits&quick != 0 && isGlobal
}

// hidesBehindRefill also lets through plain stores, which retire without their cache line.
func (i *Inst) hidesBehindRefill() bool {
	return i.staysInCache() || i.traits&quick != 0 && i.Mem.Use == Write
}

// mayOweToRefill reports whether the samples at i, blamed so far on an
// instruction, can be a branch's instead. A load on another way to i keeps them.
func (h histogram) mayOweToRefill(blamed, i int) bool {
	return h.samples[i] > 0 && blamed != i && (blamed == Unknown || h.Insts[blamed].hidesBehindRefill())
}
