package unwind

import (
	"cmp"
	"slices"
)

// A Cause is why a stack ends in Truncated.
type Cause int

// The causes.
const (
	none        Cause = iota
	StackSize         // the copy was too small
	OtherStack        // the callers are in memory that the kernel did not copy
	NoTable           // nothing describes the code, or the description led nowhere
	OtherArch         // the code is neither amd64 nor arm64
	KernelLimit       // the kernel walks no more frames
	BranchLimit       // the branch record holds no more calls
	causes
)

// A Report covers the stacks since the one before it.
type Report struct {
	Stacks uint64
	Cut    [causes]uint64
	// Frameless has the stacks that lack callers because, beyond the copy, they run through code
	// without frame pointers; for perf's chains it is an estimate. Undescribed has those cut for NoTable.
	Frameless, Undescribed Culprits
	// FramelessCopy is the size in bytes of the copies of the Frameless stacks.
	FramelessCopy int
	// UndescribedIsGenerated says that most of those end in code that no file holds, such as a JIT's.
	UndescribedIsGenerated bool
	Damaged                []Damage
}

// A Culprits is a number of stacks, and the files at fault, the worst first.
type Culprits struct {
	Stacks uint64
	Paths  []string
	IsRust bool // the worst is
}

// A Damage is the first fault found in the unwind tables of a file.
type Damage struct {
	Path string
	Err  error
}

type stackCounts struct {
	stacks                 uint64
	cut                    [causes]uint64
	frameless, undescribed stacksByTable
	framelessCopy          int
}

func (t *stackCounts) addFrameless(culprit *fileTable, copied int) {
	t.frameless.add(culprit, 1)
	t.framelessCopy = max(t.framelessCopy, copied)
}

type stacksByTable map[*fileTable]uint64

func (s *stacksByTable) add(t *fileTable, stacks uint64) {
	if *s == nil {
		*s = stacksByTable{}
	}
	(*s)[t] += stacks
}

// culprits leaves out the files that have less than a tenth of the stacks.
func (s stacksByTable) culprits(tables []*fileTable) (b Culprits) {
	for _, stacks := range s {
		b.Stacks += stacks
	}
	tables = slices.DeleteFunc(slices.Clone(tables), func(t *fileTable) bool { return s[t] <= b.Stacks/10 })
	slices.SortStableFunc(tables, func(x, y *fileTable) int { return cmp.Compare(s[y], s[x]) })
	for _, t := range tables {
		b.Paths = append(b.Paths, t.path)
	}
	if len(tables) > 0 && tables[0].elf != nil {
		tables[0].guard(func() { b.IsRust = tables[0].elf.IsRust() })
	}
	return b
}

// TakeReport returns the report, and starts the next.
func (u *Unwinder) TakeReport() Report {
	tables := u.cache.tables
	r := Report{Stacks: u.tally.stacks, Cut: u.tally.cut, Frameless: u.tally.frameless.culprits(tables), Undescribed: u.tally.undescribed.culprits(tables)}
	r.Frameless.Stacks, r.FramelessCopy = min(r.Frameless.Stacks, r.Stacks), u.tally.framelessCopy
	var generated uint64
	for _, t := range tables {
		if t.isGenerated {
			generated += u.tally.undescribed[t]
		}
		if t.err != nil {
			r.Damaged = append(r.Damaged, Damage{t.path, t.err})
		}
	}
	r.UndescribedIsGenerated = generated > r.Undescribed.Stacks/2
	u.tally = stackCounts{}
	return r
}

// checkWeight is how many stacks the next one stands for in checkFramePointers.
// That takes a table for every frame, so after the first stacks it looks at only some.
func (t *stackCounts) checkWeight() uint64 {
	const first, stride = 2048, 127
	switch {
	case t.stacks < first:
		return 1
	case t.stacks%stride == 0:
		return stride
	}
	return 0
}

// checkFramePointers looks for code that a chain recorded by perf cannot cross.
func (u *Unwinder) checkFramePointers(stack []uint64, weight uint64) {
	t := u.framelessCaller(stack)
	if t != nil {
		u.tally.frameless.add(t, weight)
	}
}

// framelessCaller returns the file of the outermost code that breaks a stack's chain, or nil.
func (u *Unwinder) framelessCaller(stack []uint64) (culprit *fileTable) {
	// A chain that ends in the C library has reached the code that starts the program or the thread.
	for len(stack) > 1 && u.cache.at(stack[len(stack)-1]).inLibc() {
		stack = stack[:len(stack)-1]
	}
	for _, addr := range stack[1:] {
		at := u.cache.at(addr)
		if at.skipsChain() && (culprit == nil || !at.inLibc()) {
			culprit = at.table
		}
	}
	return culprit
}
