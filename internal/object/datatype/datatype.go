// Package datatype names the data that an instruction touches: the field of a
// struct, or a variable. It starts from where DWARF says that variables are,
// and follows registers and stack slots forward through the function where
// DWARF is silent. Where the two disagree, or an access does not fit its type,
// it gives no name. docs/data.md tells the rules.
package datatype

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/internal/object/mapped"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A Use is what the code at one address does with data.
type Use struct {
	// Access is for the address of an instruction.
	fields.Access
	// Transfer is for an address inside a call, as a caller's frame has.
	Transfer

	// eitherWay is set where Access.Kind does not tell the source of a copy from
	// its destination: for a repeated string instruction, and for a prefetch.
	eitherWay bool
}

// Accesses is Uses for the addresses of instructions.
func Accesses(file *symfile.File, addrs []uint64) ([]fields.Access, error) {
	uses, err := Uses(file, addrs)
	accesses := make([]fields.Access, len(uses))
	for i := range uses {
		accesses[i] = uses[i].Access
	}
	return accesses, err
}

// Uses returns what the code at each of a file's own addresses touches. It
// reads only the units that they are in, so ask for all at once. Every use is
// valid whatever the error, which tells of damaged DWARF that cost some their names.
//
// Equal layouts need not be one: fields.Layouts.Add joins them.
func Uses(file *symfile.File, addrs []uint64) ([]Use, error) {
	sorted := slices.Compact(slices.Sorted(slices.Values(addrs)))
	found := make([]Use, len(sorted))
	for i := range found {
		found[i].Unnamed = fields.NoDebugInfo
	}
	code := insn.Open(file)
	err := file.ReadDebugInfo(func(d symfile.DebugInfo) error {
		return nameAll(d, code.Function, sorted, found)
	})
	uses := make([]Use, len(addrs))
	for i, addr := range addrs {
		j, _ := slices.BinarySearch(sorted, addr)
		uses[i] = found[j]
	}
	return uses, err
}

// A job is the addresses [from, to), which lie in one unit.
type job struct {
	unit     *unit
	from, to int
}

// nameAll fills the access of each of the sorted addresses, on all CPUs.
func nameAll(d symfile.DebugInfo, decode func(addr uint64) *insn.Function, addrs []uint64, found []Use) error {
	us, m := newUnits(d.DWARF), newImage(d)
	jobs, err := divide(us, addrs)
	// With the largest first, the workers end at about the same time.
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(b.to-b.from, a.to-a.from) })
	var next atomic.Int64
	return cmp.Or(err, mapped.Each(min(len(jobs), runtime.GOMAXPROCS(0), maxWorkers), func(int) error {
		f := newFlow(us, m)
		for i := next.Add(1) - 1; i < int64(len(jobs)); i = next.Add(1) - 1 {
			j := jobs[i]
			f.unit = j.unit
			f.note(f.unit.outline().damage)
			for from := j.from; from < j.to; {
				code := decode(addrs[from])
				from += f.nameFunction(code, addrs[from:j.to], found[from:j.to])
				code.Release()
			}
		}
		return f.damage
	}))
}

// maxWorkers bounds the memory: each worker reads its own copy of the types.
const maxWorkers = 4

func divide(us *units, addrs []uint64) (jobs []job, damage error) {
	for i, addr := range addrs {
		u, err := us.at(addr)
		if !errors.As(err, new(*dwarf.MissingError)) { // naming the code has said so
			damage = cmp.Or(damage, err)
		}
		if last := len(jobs) - 1; last >= 0 && jobs[last].unit == u {
			jobs[last].to++
			continue
		}
		jobs = append(jobs, job{u, i, i + 1})
		us.noteHit(u)
	}
	return jobs, damage
}

// nameFunction names the first addresses, those that lie in a function, and returns how many they are.
func (f *flow) nameFunction(code *insn.Function, addrs []uint64, found []Use) (count int) {
	if code == nil {
		if f.unit != noUnit {
			found[0].Unnamed = fields.UnknownInstruction
		}
		return 1
	}
	var wanted, answers []int // the instructions to follow the types to, and the index in found of each
	for ; count == 0 || count < len(addrs) && code.Contains(addrs[count]); count++ {
		use := &found[count]
		use.Unnamed = fields.UnknownInstruction
		i, isStart := code.Index(addrs[count])
		if isStart {
			use.Access = withoutTypes(&code.Insts[i])
			use.eitherWay = code.Insts[i].Kind == insn.Rep || code.Insts[i].Mem.Use == insn.Prefetch
		} else if i >= 0 && code.Insts[i].Kind == insn.Call {
			use.Routine = f.routineOf(&code.Insts[i])
		}
		if use.Unnamed == fields.TypeLost || use.Routine != NoRoutine {
			wanted, answers = append(wanted, i), append(answers, count)
		}
	}
	if len(wanted) == 0 {
		return count
	}
	function := f.unit.functionAt(code.Insts[wanted[0]].Addr)
	hasTypes := f.unit.hasTypes(function)
	if hasTypes && f.unit.language != fields.Go && f.image.isFolded(code.Start) {
		function = dwarf.Entry{} // its types differ from call to call
	}
	f.run(code, function, wanted)
	f.visit(wanted, func(n int, s *state) {
		use, in := &found[answers[n]], &code.Insts[wanted[n]]
		if use.Routine != NoRoutine {
			f.nameArguments(&use.Transfer, s, in)
			return
		}
		use.Access = f.access(s, wanted[n])
		if !hasTypes && use.Unnamed != "" {
			use.Unnamed = fields.NoDebugInfo
		}
	})
	return count
}
