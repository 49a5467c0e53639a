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

// Accesses returns what the instruction at each of a file's own addresses
// touches. It reads only the units that they are in, so ask for all at once.
// Every access is valid whatever the error, which tells of damaged DWARF that cost some their names.
//
// Equal layouts need not be one: fields.Layouts.Add joins them.
func Accesses(file *symfile.File, addrs []uint64) ([]fields.Access, error) {
	sorted := slices.Compact(slices.Sorted(slices.Values(addrs)))
	found := make([]fields.Access, len(sorted))
	for i := range found {
		found[i].Unnamed = fields.NoDebugInfo
	}
	code := insn.Open(file)
	err := file.ReadDebugInfo(func(d symfile.DebugInfo) error {
		return nameAll(d, code.Function, sorted, found)
	})
	accesses := make([]fields.Access, len(addrs))
	for i, addr := range addrs {
		j, _ := slices.BinarySearch(sorted, addr)
		accesses[i] = found[j]
	}
	return accesses, err
}

// A job is the addresses [from, to), which lie in one unit.
type job struct {
	unit     *unit
	from, to int
}

// nameAll fills the access of each of the sorted addresses, on all CPUs.
func nameAll(d symfile.DebugInfo, decode func(addr uint64) *insn.Function, addrs []uint64, found []fields.Access) error {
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
		if u != noUnit && !slices.Contains(us.hit, u) {
			us.hit = append(us.hit, u)
		}
	}
	return jobs, damage
}

// nameFunction names the first addresses, those that lie in a function, and returns how many they are.
func (f *flow) nameFunction(code *insn.Function, addrs []uint64, found []fields.Access) (count int) {
	if code == nil {
		if f.unit != noUnit {
			found[0].Unnamed = fields.UnknownInstruction
		}
		return 1
	}
	var wanted []int
	for ; count == 0 || count < len(addrs) && code.Contains(addrs[count]); count++ {
		found[count] = fields.Access{Unnamed: fields.UnknownInstruction}
		if i, ok := code.Index(addrs[count]); ok {
			found[count] = withoutTypes(&code.Insts[i])
			if found[count].Unnamed == fields.TypeLost {
				wanted = append(wanted, i)
			}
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
	f.nameAll(wanted, func(i int, a fields.Access) {
		if !hasTypes && a.Unnamed != "" {
			a.Unnamed = fields.NoDebugInfo
		}
		j, _ := slices.BinarySearch(addrs, code.Insts[i].Addr)
		found[j] = a
	})
	return count
}
