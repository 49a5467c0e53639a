package annotate

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/object/binaries"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/profile"
)

const (
	instructionPrefix = "#hwprof-instruction "
	// An instruction is stored if it has this share of an event's samples, so an event has at most 500.
	hotShare = 0.002
)

// An Instruction is one that samples waited for.
type Instruction struct {
	CodeOffset
	// Does is load, store, atomic, divide, branch, call or return; "load, branch"
	// for a compare with memory that decides a branch; or empty.
	Does string `json:"does,omitempty"`
	Text string `json:"text"` // in GNU syntax
}

// A CodeOffset names an instruction wherever its file was mapped.
type CodeOffset struct {
	Object string `json:"object"` // the build id, or else the path
	Offset uint64 `json:"offset"` // in the file
}

func offsetOf(l *pprof.Location) CodeOffset {
	return CodeOffset{cmp.Or(l.Mapping.BuildID, l.Mapping.File), l.Address - l.Mapping.Start + l.Mapping.Offset}
}

// StoredInstructions are those that a profile holds, so that reports need no binary.
type StoredInstructions map[CodeOffset]Instruction

// ReadInstructions returns what the pass Instructions stored.
func ReadInstructions(p *pprof.Profile) StoredInstructions {
	stored := StoredInstructions{}
	for _, comment := range p.Comments {
		var inst Instruction
		if encoded, ok := strings.CutPrefix(comment, instructionPrefix); ok && json.Unmarshal([]byte(encoded), &inst) == nil {
			stored[inst.CodeOffset] = inst
		}
	}
	return stored
}

// At returns the instruction at a leaf, if it was hot and known to be the one that waited.
func (s StoredInstructions) At(leaf *pprof.Location) (inst Instruction, ok bool) {
	if leaf != nil && leaf.Mapping != nil {
		inst, ok = s[offsetOf(leaf)]
	}
	return inst, ok
}

// Instructions is the pass that stores the hot instructions. It runs after Blame.
func Instructions(p *profile.Profile, b Binaries) []profile.Finding {
	codes := map[*symfile.File]*insn.Code{}
	var f *insn.Function
	var inFile *symfile.File
	hot, stored := hotLeaves(p, b), ReadInstructions(p.Pprof)
	for _, offset := range slices.SortedFunc(maps.Keys(hot), compareOffsets) {
		file, addr, ok := b.Code(hot[offset])
		if _, has := stored[offset]; has || !ok {
			continue
		}
		if codes[file] == nil {
			codes[file] = insn.Open(file)
		}
		if file != inFile || !f.Contains(addr) {
			f.Release()
			f, inFile = codes[file].Function(addr), file
		}
		if f == nil {
			continue
		}
		if i, ok := f.Index(addr); ok && f.Insts[i].Kind != insn.Invalid {
			inst := Instruction{CodeOffset: offset}
			inst.Text, inst.Does = describe(f, i)
			encoded, _ := json.Marshal(inst) // strings and a number cannot fail
			p.Pprof.Comments = append(p.Pprof.Comments, instructionPrefix+string(encoded))
		}
	}
	f.Release()
	return nil
}

func compareOffsets(a, b CodeOffset) int {
	return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Offset, b.Offset))
}

// hotLeaves returns the instructions that caused a good share of some event.
func hotLeaves(p *profile.Profile, b Binaries) map[CodeOffset]*pprof.Location {
	exact := map[string]bool{}
	for _, e := range p.Runs[0].Events {
		inKernel := e.Mechanism == profile.ByTracepoint || e.Mechanism == profile.BySwitch
		exact[e.Name] = isAlwaysExact(&e) && !inKernel
	}
	type eventLeaf struct {
		event string
		leaf  *pprof.Location
	}
	totals, counts := map[string]int64{}, map[eventLeaf]int64{}
	for _, s := range p.Pprof.Sample {
		names := s.Label[schema.LabelEvent]
		if len(names) == 0 || len(s.Location) == 0 || len(s.Value) == 0 {
			continue
		}
		totals[names[0]] += sampleCount(s)
		how, leaf := b.Leaf(s), s.Location[0]
		if (how.Exact || exact[names[0]]) && !how.Kernel && how.Fault != binaries.FetchFault && leaf.Mapping != nil {
			counts[eventLeaf{names[0], leaf}] += sampleCount(s)
		}
	}
	hot := map[CodeOffset]*pprof.Location{}
	for at, n := range counts {
		if n > 0 && float64(n) >= hotShare*float64(totals[at.event]) {
			hot[offsetOf(at.leaf)] = at.leaf
		}
	}
	return hot
}

func describe(f *insn.Function, i int) (text, does string) {
	inst := &f.Insts[i]
	switch {
	case f.DecidesBranch(i) && inst.Kind == insn.Load:
		return f.Text(i) + "; " + f.Text(i+1), "load, branch"
	case f.DecidesBranch(i):
		return f.Text(i) + "; " + f.Text(i+1), "branch"
	case inst.Kind == insn.Rep && inst.Mem.Use.Writes():
		return f.Text(i), insn.Store.String()
	case inst.Kind == insn.Rep:
		return f.Text(i), insn.Load.String()
	case inst.Kind == insn.Other, inst.Kind == insn.Padding:
		return f.Text(i), ""
	}
	return f.Text(i), inst.Kind.String()
}
