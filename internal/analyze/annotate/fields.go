package annotate

import (
	"maps"
	"reflect"
	"strings"
	"unsafe"

	pprof "github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/object/binaries"
	"github.com/hwprof/hwprof/internal/object/datatype"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/profile"
)

// Fields is the pass that labels each sample with the data that its leaf
// touched, and stores the layouts of the types that it names. It runs after the
// leaves have been moved to the instructions that waited.
func Fields(p *profile.Profile, b Binaries) []profile.Finding {
	events := map[string]*profile.Event{}
	for i := range p.Runs[0].Events {
		events[p.Runs[0].Events[i].Name] = &p.Runs[0].Events[i]
	}
	labeller := accessLabeller{}
	var known []*pprof.Sample
	for _, s := range p.Pprof.Sample {
		var e *profile.Event
		if names := s.Label[schema.LabelEvent]; len(names) > 0 {
			e = events[names[0]]
		}
		reason, hasInstruction := whyUnnamed(s, e, b)
		switch {
		case reason != "":
			labeller.label(s, &fields.Access{Unnamed: reason})
		case hasInstruction:
			known = append(known, s)
		}
	}
	return nameData(p.Pprof, known, b, labeller.label)
}

// FieldsLater is Fields for the files that lacked debug information when a stored profile was made.
// It runs after BlameLater. Whether a sample is at its instruction is not stored, so it takes only those that show it.
func FieldsLater(p *profile.Profile, b Binaries) []profile.Finding {
	var known []*pprof.Sample
	for _, s := range p.Pprof.Sample {
		if len(s.Location) == 0 || s.Location[0].Address == 0 || s.Label[schema.LabelField] != nil {
			continue
		}
		_, _, isCode := b.Code(s.Location[0])
		if isCode && (b.Leaf(s).Exact || s.Label[schema.LabelAccess] != nil) {
			known = append(known, s)
		}
	}
	labeller := accessLabeller{}
	return nameData(p.Pprof, known, b, func(s *pprof.Sample, a *fields.Access) {
		wasUnnamed := s.Label[schema.LabelUnnamed] != nil
		isDecoded := a.Kind != "" || a.Unnamed == fields.NotMemory // not so where only the debug file was found
		if a.Layout != nil || wasUnnamed && isDecoded {
			labeller.label(s, a)
		}
	})
}

// nameData calls label with the access of each sample, whose instruction must be known, and adds the layouts to p's.
func nameData(p *pprof.Profile, known []*pprof.Sample, b Binaries, label func(*pprof.Sample, *fields.Access)) []profile.Finding {
	var locations []*pprof.Location
	for _, s := range known {
		locations = append(locations, s.Location[0])
		if mayTransfer(s) {
			locations = append(locations, s.Location[1])
		}
	}
	uses, findings := usesAt(locations, b)
	layouts, stored := fields.Read(p), map[*fields.Layout]bool{}
	for _, s := range known {
		leaf := uses[s.Location[0]]
		a := leaf.Access
		if mayTransfer(s) && uses[s.Location[1]] != nil {
			a = uses[s.Location[1]].Complete(leaf)
		}
		label(s, &a)
		if a.Layout != nil && !stored[a.Layout] {
			stored[a.Layout] = true
			layouts.Add(a.Layout)
		}
	}
	layouts.Store(p)
	return findings
}

// whyUnnamed says why a sample's data cannot be named, or returns "" if its instruction is worth
// decoding. hasInstruction is false for a sample that no instruction caused.
func whyUnnamed(s *pprof.Sample, e *profile.Event, b Binaries) (reason fields.Reason, hasInstruction bool) {
	if e == nil || len(s.Location) == 0 || e.Mechanism == profile.ByTracepoint || e.Mechanism == profile.BySwitch || pprofio.IsUnattributed(s) {
		return "", false
	}
	leaf := b.Leaf(s)
	if e.Mechanism == profile.BySoftware && leaf.Kernel && leaf.Fault == binaries.UnknownFault {
		return "", false // a context switch, or a wait
	}
	if s.Location[0].Mapping == nil {
		return "", false // a frame such as [kernel]
	}
	_, addr, isCode := b.Code(s.Location[0])
	switch {
	case !isCode || leaf.Kernel && s.Location[0].Address < 1<<63:
		return fields.NoDebugInfo, true // the instruction was the kernel's
	case leaf.Fault == binaries.FetchFault:
		return fields.NotMemory, true
	case e.Mechanism == profile.BySoftware && leaf.Fault == binaries.UnknownFault && mayEnterPage(addr):
		return fields.UnknownInstruction, true
	case leaf.Exact || isAlwaysExact(e):
		return "", true
	}
	return fields.UnknownInstruction, true
}

// isAlwaysExact reports whether each sample of an event is at its instruction. PEBS and the simulator say so of each one.
func isAlwaysExact(e *profile.Event) bool {
	return e.Blame == profile.BlameExact && e.Mechanism != profile.ByPEBS && e.Mechanism != profile.BySimulator
}

// mayEnterPage reports whether an instruction is a likely first to run in its
// page, so that a fault without an address may be on the code: compilers align
// functions, and an instruction may reach into the next page.
func mayEnterPage(addr uint64) bool {
	const pageSize, longestInstruction = 4096, 15
	return addr%16 == 0 || addr%pageSize > pageSize-longestInstruction
}

// mayTransfer reports whether a sample's leaf may be in memset or memcpy, whose
// data only the caller can name. It rules out the stub and the loader on the way there.
func mayTransfer(s *pprof.Sample) bool {
	leaf := s.Location[0]
	if len(s.Location) < 2 || len(leaf.Line) == 0 {
		return false
	}
	name := leaf.Line[len(leaf.Line)-1].Function.Name
	if object, isStripped := schema.StrippedObject(name); isStripped {
		return strings.HasPrefix(object, "libc.")
	}
	return strings.Contains(name, "mem") && !strings.Contains(name, "@plt")
}

// usesAt names what the code at some locations touches. One that is no code gets nil.
func usesAt(locations []*pprof.Location, b Binaries) (map[*pprof.Location]*datatype.Use, []profile.Finding) {
	type inFile struct {
		locations []*pprof.Location
		addrs     []uint64
		found     []datatype.Use
		damage    error
	}
	var files []*symfile.File
	byFile := map[*symfile.File]*inFile{}
	uses := map[*pprof.Location]*datatype.Use{}
	for _, location := range locations {
		if _, seen := uses[location]; seen {
			continue
		}
		uses[location] = nil
		file, addr, isCode := b.Code(location)
		if !isCode {
			continue
		}
		if byFile[file] == nil {
			files, byFile[file] = append(files, file), &inFile{}
		}
		in := byFile[file]
		in.locations, in.addrs = append(in.locations, location), append(in.addrs, addr)
	}
	// One file's DWARF is inflated while another's is read.
	var group errgroup.Group
	group.SetLimit(2)
	for file, in := range byFile {
		group.Go(func() error {
			in.found, in.damage = datatype.Uses(file, in.addrs)
			return nil
		})
	}
	_ = group.Wait() // each file keeps its own error
	var findings []profile.Finding
	for _, file := range files {
		in := byFile[file]
		for i, location := range in.locations {
			uses[location] = &in.found[i]
		}
		if in.damage != nil {
			path := in.locations[0].Mapping.File
			f := finding.New(rule.Types, profile.Warning, nil, "%s lacks the names of some fields: %v; build or install it again.", path, in.damage)
			f.Subject = path
			findings = append(findings, f)
		}
	}
	return uses, findings
}

// An accessLabeller adds accesses to labels. Samples that shared their labels
// before, and get the same access, share them after.
type accessLabeller map[accessLabels]map[string][]string

type accessLabels struct {
	before unsafe.Pointer // the identity of the map
	access fields.Access
}

func (l accessLabeller) label(s *pprof.Sample, a *fields.Access) {
	key := accessLabels{reflect.ValueOf(s.Label).UnsafePointer(), *a}
	if l[key] == nil {
		l[key] = maps.Clone(s.Label)
		delete(l[key], schema.LabelUnnamed)
		a.AddLabels(l[key])
	}
	s.Label = l[key]
}
