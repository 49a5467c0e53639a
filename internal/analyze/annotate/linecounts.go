package annotate

import (
	"maps"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/object/binaries"
	"github.com/hwprof/hwprof/internal/object/datatype"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/profile"
)

// LineCounts holds the passes for what a simulator counted by source line. Such
// a sample has any address of its line, and is not Exact. Its suspects are the
// instructions of the line that can cause its event.
type LineCounts struct {
	ambiguous map[*pprof.Sample][]namedInst // the samples that do not have just one suspect
	// severalVariables has those whose suspects touch one field, through different variables.
	severalVariables []*pprof.Sample
}

// Narrow moves each sample to its first suspect, and makes it Exact if there is no other.
func (c *LineCounts) Narrow(p *profile.Profile, b Binaries) []profile.Finding {
	if p.Runs[0].Source != profile.Simulated {
		return nil
	}
	causes := map[string]cause{}
	for _, e := range p.Runs[0].Events {
		causes[e.Name] = causeOf[e.Event]
	}
	code, locations := newLineIndex(), newLocationTable(p.Pprof)
	c.ambiguous = map[*pprof.Sample][]namedInst{}
	for _, s := range p.Pprof.Sample {
		names := s.Label[schema.LabelEvent]
		if len(names) == 0 || len(s.Location) == 0 || b.Leaf(s).Exact {
			continue
		}
		file, addr, ok := b.Code(s.Location[0])
		if !ok {
			continue
		}
		suspects := causes[names[0]].among(code.lineAt(file, addr))
		if len(suspects) > 0 {
			s.Location[0] = locations.at(s.Location[0], int64(suspects[0].Addr-addr))
		}
		if len(suspects) == 1 {
			b.SetLeaf(s, binaries.Leaf{Exact: true})
		} else {
			c.ambiguous[s] = suspects
		}
	}
	if locations.added {
		b.Name()
		dropUnused(p.Pprof)
	}
	return nil
}

// AgreeOnData runs just before Fields. It lets that name the data of a sample
// whose suspects all touch the same, as the copies of an inlined line do.
func (c *LineCounts) AgreeOnData(_ *profile.Profile, b Binaries) []profile.Finding {
	type inFile struct {
		samples []*pprof.Sample
		addrs   []uint64 // the suspects of one sample after another
	}
	files := map[*symfile.File]inFile{}
	for s, suspects := range c.ambiguous {
		touchesNoMemory := func(i namedInst) bool { return !reads(i.Inst) && !writes(i.Inst) }
		if len(suspects) == 0 || slices.ContainsFunc(suspects, touchesNoMemory) {
			continue
		}
		file, _, _ := b.Code(s.Location[0])
		in := files[file]
		in.samples = append(in.samples, s)
		for _, suspect := range suspects {
			in.addrs = append(in.addrs, suspect.Addr)
		}
		files[file] = in
	}
	for file, in := range files {
		accesses, _ := datatype.Accesses(file, in.addrs) // Fields reports any damage
		for _, s := range in.samples {
			own := accesses[:len(c.ambiguous[s])]
			accesses = accesses[len(own):]
			first := own[0]
			otherField := slices.ContainsFunc(own, func(a fields.Access) bool { return a.Kind != first.Kind || a.Name() != first.Name() })
			otherVariable := slices.ContainsFunc(own, func(a fields.Access) bool { return a.Data != first.Data })
			if otherField || otherVariable && first.Name() == "" {
				continue
			}
			b.SetLeaf(s, binaries.Leaf{Exact: true})
			if otherVariable {
				c.severalVariables = append(c.severalVariables, s)
			}
		}
	}
	return nil
}

// DropAddresses runs last. A sample with several suspects has no one true address, so it removes the address, and
// keeps only the variable and inlined calls that all the suspects share.
func (c *LineCounts) DropAddresses(p *profile.Profile, _ Binaries) []profile.Finding {
	if len(c.ambiguous) == 0 {
		return nil
	}
	for _, s := range c.severalVariables {
		s.Label = maps.Clone(s.Label)
		delete(s.Label, schema.LabelData)
	}
	locations := newLocationTable(p.Pprof)
	for _, s := range p.Pprof.Sample {
		if suspects, ok := c.ambiguous[s]; ok {
			s.Location[0] = locations.withoutAddress(s.Location[0], sharedCalls(s.Location[0].Line, suspects))
		}
	}
	dropUnused(p.Pprof)
	return nil
}

// A cause says which instructions can cause an event. The zero cause is any instruction.
type cause struct {
	is func(*insn.Inst) bool
	// isMiss is set for cache misses. The function's own stack frame is nearly always cached, so accesses to it
	// are suspects only if the line has no others.
	isMiss bool
}

// causeOf has valgrind's events, as a profile stores their names.
var causeOf = map[string]cause{
	"Dr": {is: reads}, "D1mr": {reads, true}, "DLmr": {reads, true},
	"Dw": {is: writes}, "D1mw": {writes, true}, "DLmw": {writes, true},
	"Bc+Bi": {is: branches}, "Bcm+Bim": {is: branches},
}

func reads(i *insn.Inst) bool  { return i.Mem.Use.Reads() || i.Kind == insn.Rep }
func writes(i *insn.Inst) bool { return i.Mem.Use.Writes() || i.Kind == insn.Call }

func branches(i *insn.Inst) bool {
	isIndirectCall := i.Kind == insn.Call && i.Target == 0
	return i.Flow == insn.CondJump || i.Flow == insn.IndirectJump || isIndirectCall || i.Kind == insn.Rep || i.Kind == insn.Atomic
}

func (c cause) among(line []namedInst) []namedInst {
	line = keepIfAny(line, func(i namedInst) bool { return c.is == nil || c.is(i.Inst) })
	return keepIfAny(line, func(i namedInst) bool { return !c.isMiss || !i.inFrame })
}

// keepIfAny returns the instructions that pass a test, or all of them if none does.
func keepIfAny(insts []namedInst, test func(namedInst) bool) []namedInst {
	if !slices.ContainsFunc(insts, test) {
		return insts
	}
	return slices.DeleteFunc(slices.Clone(insts), func(i namedInst) bool { return !test(i) })
}

// sharedCalls takes the lines of the first suspect, innermost first, and leaves out the calls in which another differs.
func sharedCalls(lines []pprof.Line, suspects []namedInst) []pprof.Line {
	if len(suspects) == 0 || len(lines) < 2 || len(lines) != len(suspects[0].frames) {
		return lines
	}
	first := suspects[0].frames
	for outer := 1; outer < len(first); outer++ {
		at := len(first) - outer
		differs := func(i namedInst) bool { return len(i.frames) <= outer || i.frames[len(i.frames)-outer] != first[at] }
		if slices.ContainsFunc(suspects, differs) {
			return slices.Concat(lines[:1], []pprof.Line{{Function: lines[at].Function}}, lines[at+1:])
		}
	}
	return lines
}

// A namedInst is an instruction with its frames, innermost first.
type namedInst struct {
	*insn.Inst
	frames  []symfile.Frame
	inFrame bool // it touches the stack at a fixed offset
}

func (i namedInst) line() (line symfile.Frame) {
	if len(i.frames) > 0 {
		line.File, line.Line = i.frames[0].File, i.frames[0].Line
	}
	return line
}

// A lineIndex decodes and names each function once.
type lineIndex struct {
	codes map[*symfile.File]*insn.Code
	lines map[fileAddress][]namedInst // for each instruction, all that its function has of its line
}

type fileAddress struct {
	file *symfile.File
	addr uint64
}

func newLineIndex() lineIndex {
	return lineIndex{map[*symfile.File]*insn.Code{}, map[fileAddress][]namedInst{}}
}

// lineAt returns the instructions that share a function and a line with the one at addr, or nil if they are not all known.
func (x lineIndex) lineAt(file *symfile.File, addr uint64) []namedInst {
	if line, ok := x.lines[fileAddress{file, addr}]; ok {
		return line
	}
	x.lines[fileAddress{file, addr}] = nil
	if x.codes[file] == nil {
		x.codes[file] = insn.Open(file)
	}
	f := x.codes[file].Function(addr)
	if f == nil || f.Garbled {
		return nil
	}
	stackPointer := insn.RSP
	if f.Arch == insn.ARM64 {
		stackPointer = insn.SP
	}
	addrs := make([]uint64, len(f.Insts))
	for i := range f.Insts {
		addrs[i] = f.Insts[i].Addr
	}
	byLine := map[symfile.Frame][]namedInst{}
	for i, frames := range file.Frames(addrs) {
		inst := &f.Insts[i]
		named := namedInst{inst, frames, inst.Mem.Stack || inst.Mem.Base == stackPointer && inst.Mem.Index == insn.NoReg}
		byLine[named.line()] = append(byLine[named.line()], named)
	}
	for _, line := range byLine {
		for _, inst := range line {
			x.lines[fileAddress{file, inst.Addr}] = line
		}
	}
	return x.lines[fileAddress{file, addr}]
}
