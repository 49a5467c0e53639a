package insn

import "slices"

const (
	// dispatchLength is how many instructions before an indirect jump may work out its target.
	dispatchLength = 16
	// maxTableWork bounds the entries that are read, and the edges that they give, for one function.
	maxTableWork = 1 << 20
)

// A jumpTable holds addresses, or 32-bit offsets from its own start.
type jumpTable struct {
	addr     uint64
	relative bool
}

// jumpTables returns the instructions to which each indirect jump can lead, as
// far as the tables of amd64's compilers say. The bound that a switch checks
// may be far away or absent, so a table is read for as long as it points at
// code: that can add an edge, but loses none.
func (f *Function) jumpTables(around surroundings) map[int][]int {
	if f.Arch != AMD64 || around.read == nil || !f.hasComputedJump() {
		return nil
	}
	var held [16][]uint64 // the addresses that each register is given anywhere
	var named []uint64
	for i := range f.Insts {
		inst := &f.Insts[i]
		effects := inst.Effects()
		if len(effects) > 0 && effects[0].Op == FileAddress {
			addr := uint64(effects[0].Imm)
			held[effects[0].Dst], named = append(held[effects[0].Dst], addr), append(named, addr)
		} else if inst.Mem.Use == Read && inst.Mem.Base == NoReg {
			named = append(named, uint64(inst.Mem.Disp))
		}
	}
	slices.Sort(named)
	tables, read, work := map[int][]int{}, map[jumpTable][]int{}, 0
	for i := range f.Insts {
		if !f.Insts[i].isComputedJump() {
			continue
		}
		for _, table := range f.tablesOf(i, &held) {
			targets, ok := read[table]
			if !ok {
				var entries int
				targets, entries = f.readTable(table, named, around)
				read[table], work = targets, work+entries
			}
			work += 1 + len(targets)
			if work > maxTableWork {
				return nil
			}
			tables[i] = append(tables[i], targets...)
		}
	}
	return tables
}

func (i *Inst) isComputedJump() bool { return i.Flow == IndirectJump && !i.Mem.PCRelative }

func (f *Function) hasComputedJump() bool {
	for i := range f.Insts {
		if f.Insts[i].isComputedJump() {
			return true
		}
	}
	return false
}

// tablesOf returns the tables that the jump at i may take its target from:
// those that the last indexed load before it may read.
func (f *Function) tablesOf(jump int, held *[16][]uint64) (tables []jumpTable) {
	first := jump
	for first > max(0, jump-dispatchLength) && f.Insts[first-1].fallsThrough() {
		first--
	}
	for i := jump; i >= first && tables == nil; i-- {
		m := f.Insts[i].Mem
		if m.Use != Read || m.Size < 4 || m.PCRelative || m.Stack {
			continue
		}
		if m.Base == NoReg && m.Index != NoReg {
			return []jumpTable{{uint64(m.Disp), m.Size == 4}}
		}
		if m.Index == NoReg || m.Disp != 0 {
			continue
		}
		for _, r := range []Reg{m.Base, m.Index} {
			for _, addr := range f.addressesIn(r, first, i, held) {
				tables = append(tables, jumpTable{addr, m.Size == 4})
			}
		}
	}
	return tables
}

// addressesIn returns the addresses that a register may hold at instruction i.
// Where nothing from first on sets it, the compiler has moved that out of a loop.
func (f *Function) addressesIn(r Reg, first, i int, held *[16][]uint64) []uint64 {
	for i--; i >= first; i-- {
		if !f.Insts[i].Writes.Has(r) {
			continue
		}
		effects := f.Insts[i].Effects()
		if len(effects) > 0 && effects[0].Op == FileAddress {
			return []uint64{uint64(effects[0].Imm)}
		}
		return nil
	}
	return held[r]
}

// readTable reads up to the next address that the function names.
func (f *Function) readTable(table jumpTable, named []uint64, around surroundings) (targets []int, entries int) {
	data, size := around.read(table.addr), 8
	if table.relative {
		size = 4
	}
	next, _ := slices.BinarySearch(named, table.addr+1)
	if next < len(named) {
		data = data[:min(uint64(len(data)), named[next]-table.addr)]
	}
	for ; len(data) >= size && entries < maxTableWork; data, entries = data[size:], entries+1 {
		target := table.addr + uint64(int32(le.Uint32(data)))
		if !table.relative {
			target = le.Uint64(data)
		}
		i, ok := f.Index(target)
		if ok {
			targets = append(targets, i)
		} else if f.Contains(target) || !around.isCode(target) {
			break
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets), entries
}
