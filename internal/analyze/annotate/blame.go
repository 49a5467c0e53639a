package annotate

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	pprof "github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/profile"
)

// Blame is the pass that moves each inexact amd64 sample from the instruction
// at which its interrupt came to the one that waited, and so undoes the skid. A sample whose leaf is then
// known to be that instruction counts as Exact for the passes after it.
func Blame(p *profile.Profile, b Binaries) []profile.Finding {
	placed := moveLeaves(p, b, func(*pprof.Mapping) bool { return true })
	for i := range p.Runs[0].Events {
		if e := &p.Runs[0].Events[i]; placed.events[e.Name] != nil && !placed.otherArch {
			e.Unmoved = new(1.0)
			placed.note(e)
		}
	}
	return nil
}

// BlameLater is Blame for the files that were missing when a stored profile was
// made. It leaves alone one that keeps its addresses as sampled.
func BlameLater(p *profile.Profile, b Binaries, wasMissing func(*pprof.Mapping) bool) {
	if len(p.Runs) == 0 {
		return
	}
	for _, run := range p.Runs {
		for _, e := range run.Events {
			// Which samples of a precise event were exact is not stored.
			if isInexact(&e) && (e.Unmoved == nil || e.Mechanism == profile.ByPEBS) {
				return
			}
		}
	}
	placed := moveLeaves(p, b, wasMissing)
	for _, run := range p.Runs {
		for i := range run.Events {
			if e := &run.Events[i]; placed.events[e.Name] != nil && e.Unmoved != nil {
				placed.note(e)
			}
		}
	}
	Instructions(p, b)
}

// isInexact reports whether some of an event's samples may name the instruction after their own.
func isInexact(e *profile.Event) bool {
	return e.Blame != profile.BlameExact || e.Mechanism == profile.ByPEBS && e.ExactShare != nil && *e.ExactShare < 1
}

// A moveTally counts, for each event, the samples whose true instruction was found.
type moveTally struct {
	events           map[string]*movedEvent // the inexact ones
	amd64, otherArch bool                   // the architectures of the files that were read
}

type movedEvent struct {
	*profile.Event
	all, known int64 // samples
}

func (pl *moveTally) note(e *profile.Event) {
	counted := pl.events[e.Name]
	e.Unmoved = new(max(0, *e.Unmoved-float64(counted.known)/float64(max(counted.all, 1))))
	if counted.all == 0 {
		e.Unmoved = new(0.0)
	}
	if pl.amd64 && e.Blame == profile.BlameSampled {
		e.Blame = profile.BlameStalled
	}
}

// A sampledLeaf is the IP of samples that were taken by interrupts or watchpoints.
type sampledLeaf struct {
	addr       uint64 // the file's own
	interrupts uint64
	// The instruction that waited, and the one that set off a watchpoint, as distances from addr.
	waited, accessed       int64
	hasWaited, hasAccessed bool
}

// An inexactSample is one that may move.
type inexactSample struct {
	*pprof.Sample
	event *movedEvent
	leaf  *sampledLeaf
}

func moveLeaves(p *profile.Profile, b Binaries, mayMove func(*pprof.Mapping) bool) *moveTally {
	pl := &moveTally{events: map[string]*movedEvent{}}
	for _, run := range p.Runs {
		for i := range run.Events {
			if e := &run.Events[i]; isInexact(e) {
				pl.events[e.Name] = &movedEvent{Event: e}
			}
		}
	}
	samples, files := pl.gather(p.Pprof, b, mayMove)
	var decoding errgroup.Group
	decoding.SetLimit(maxDecoders)
	for file, leaves := range files {
		code := insn.Open(file)
		pl.amd64 = pl.amd64 || code.Arch == insn.AMD64
		pl.otherArch = pl.otherArch || code.Arch == insn.ARM64
		if code.Arch == insn.AMD64 {
			file.PrefetchData() // for the pass that names what the moved leaves touch
			for _, part := range inParts(file, leaves) {
				decoding.Go(func() error {
					findWaited(code, part)
					return nil
				})
			}
		}
	}
	_ = decoding.Wait() // no part fails
	locations := newLocationTable(p.Pprof)
	for _, s := range samples {
		distance, known := s.leaf.waited, s.leaf.hasWaited
		if s.event.Mechanism == profile.ByWatchpoint {
			distance, known = s.leaf.accessed, s.leaf.hasAccessed
			// A breakpoint on code traps before its instruction, and so does every watchpoint on arm64.
			if pl.otherArch || s.event.Config1 == fmt.Sprintf("%#x", s.Location[0].Address) {
				distance, known = 0, true
			}
		}
		if known {
			s.Location[0] = locations.at(s.Location[0], distance)
			s.event.known += sampleCount(s.Sample)
			leaf := b.Leaf(s.Sample)
			leaf.Exact = true
			b.SetLeaf(s.Sample, leaf)
		}
	}
	if locations.added {
		b.Name()
		dropUnused(p.Pprof)
	}
	return pl
}

// sampleCount returns how many samples a pprof sample sums.
func sampleCount(s *pprof.Sample) int64 { return s.Value[len(s.Value)-1] }

// gather returns the samples that may move, and their leaves in each file.
func (pl *moveTally) gather(p *pprof.Profile, b Binaries, mayMove func(*pprof.Mapping) bool) (
	samples []inexactSample, files map[*symfile.File][]*sampledLeaf,
) {
	files = map[*symfile.File][]*sampledLeaf{}
	leaves := map[*pprof.Location]*sampledLeaf{}
	for _, s := range p.Sample {
		names := s.Label[schema.LabelEvent]
		if len(names) == 0 || pl.events[names[0]] == nil || len(s.Location) == 0 || len(s.Value) == 0 {
			continue
		}
		if leaf := s.Location[0]; leaf.Mapping == nil && len(leaf.Line) > 0 {
			continue // a frame like [kernel] is no instruction
		}
		event, location, how := pl.events[names[0]], s.Location[0], b.Leaf(s)
		if how.Kernel && location.Mapping == nil { // [kernel], whose caller is right as it is
			continue
		}
		event.all += sampleCount(s)
		if how.Exact {
			event.known += sampleCount(s)
		}
		// Samples in kernel mode stay: the kernel patches its own code, and the user's instruction under it had not yet retired.
		if how.Exact || how.Kernel || location.Address >= 1<<63 || location.Mapping == nil || !mayMove(location.Mapping) {
			continue
		}
		leaf := leaves[location]
		if leaf == nil {
			leaf = &sampledLeaf{}
			leaves[location] = leaf
			if file, addr, ok := b.Code(location); ok {
				leaf.addr, files[file] = addr, append(files[file], leaf)
			}
		}
		// The samples of all events at one address move together, so that their ratios on a line stay true.
		if event.Mechanism != profile.ByWatchpoint {
			leaf.interrupts += uint64(max(sampleCount(s), 0))
		}
		samples = append(samples, inexactSample{s, event, leaf})
	}
	return samples, files
}

// maxDecoders bounds the memory: each holds one function.
var maxDecoders = min(runtime.GOMAXPROCS(0), 4)

// inParts sorts a file's leaves, and divides them so that no function has some in two parts.
func inParts(file *symfile.File, leaves []*sampledLeaf) (parts [][]*sampledLeaf) {
	const partSize = 64
	slices.SortFunc(leaves, func(a, b *sampledLeaf) int { return cmp.Compare(a.addr, b.addr) })
	for len(leaves) > 0 {
		n := min(partSize, len(leaves))
		last, _ := file.Extent(leaves[n-1].addr)
		for n < len(leaves) && last.Start <= leaves[n].addr && leaves[n].addr < last.End {
			n++
		}
		parts, leaves = append(parts, leaves[:n]), leaves[n:]
	}
	return parts
}

// findWaited decodes each function that has some of the sorted leaves, once.
func findWaited(code *insn.Code, leaves []*sampledLeaf) {
	for len(leaves) > 0 {
		f, n := code.Function(leaves[0].addr), 1
		for n < len(leaves) && f.Contains(leaves[n].addr) {
			n++
		}
		if f != nil {
			findWaitedIn(f, leaves[:n])
			f.Release()
		}
		leaves = leaves[n:]
	}
}

func findWaitedIn(f *insn.Function, leaves []*sampledLeaf) {
	interrupts := make([]uint64, len(f.Insts))
	for _, leaf := range leaves {
		i, ok := f.Index(leaf.addr)
		if !ok {
			return // the code that ran is not the code that was decoded
		}
		interrupts[i] += leaf.interrupts
	}
	waited := f.Waited(interrupts)
	for _, leaf := range leaves {
		i, _ := f.Index(leaf.addr)
		to := waited[i]
		if to != insn.Unknown {
			leaf.waited, leaf.hasWaited = int64(f.Insts[to].Addr-leaf.addr), true
		}
		to = f.Accessed(i)
		if to != insn.Unknown {
			leaf.accessed, leaf.hasAccessed = int64(f.Insts[to].Addr-leaf.addr), true
		}
	}
}
