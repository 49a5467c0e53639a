package unwind

import "github.com/hwprof/hwprof/internal/object/gotable"

// A goTable makes rules from the frame sizes in a Go program's own table,
// which stripping leaves in place.
type goTable struct {
	arch  *arch
	table *gotable.Table
}

func openGoTable(t *fileTable) (ruleSource, error) {
	opened, err := gotable.Open(t.elf)
	if opened == nil {
		return nil, err
	}
	return &goTable{t.arch, opened}, nil
}

func (t *goTable) find(addr uint64) (index uint64, ok bool) {
	i, ok := t.table.FunctionAt(addr)
	return uint64(i), ok
}

func (t *goTable) decode(index uint64) (*functionRules, error) {
	layout, err := t.table.Layout(int(index))
	if err != nil {
		return nil, err
	}
	f := &functionRules{start: layout.Start, end: layout.End}
	// Go's own tracebacks stop at its signal handler, since they cannot cross the kernel's frame.
	if layout.Outermost && layout.Name != "runtime.sigtramp" {
		f.set(f.start, rule{kind: outermost})
		return f, nil
	}
	// A function that switches stacks does so once its frame record is linked.
	linking := uint64(1)
	if t.arch.hasLinkRegister {
		linking = 8
	}
	for i, depth := range layout.Depths {
		r := t.rule(depth.Bytes)
		f.set(depth.Start, r)
		switch {
		case layout.Name == "runtime.cgocallback" && depth.Bytes > 0:
			r.flags |= callback // it keeps a frame of the same size on both stacks
			f.set(depth.Start, r)
		case !layout.SwitchesStacks:
		case len(layout.Depths) == 1 || depth.Bytes > 0 && (i == 0 || layout.Depths[i-1].Bytes > 0):
			f.set(depth.Start, rule{kind: switched})
		case depth.Bytes > 0 && depth.Start+linking < depth.End:
			f.set(depth.Start+linking, rule{kind: switched})
		}
	}
	return f, nil
}

func (t *goTable) rule(depth int32) rule {
	r := entryRule(t.arch)
	r.flags = goCode
	switch {
	case depth < 0:
		return rule{kind: noTable}
	case depth == 0:
	case t.arch.hasLinkRegister: // the return address is at sp, and the caller's fp below it
		r.offset, r.ra, r.fp = depth, -depth, -depth-8
	default:
		r.offset, r.fp = depth+8, -16
	}
	return r
}
