package tally

import (
	"fmt"
	"path"
	"regexp"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/memo"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/object/library"
	"github.com/hwprof/hwprof/profile"
)

// A Charge says which frame of a stack gets the sample.
type Charge string

// The charges.
const (
	// ChargeOwn takes the innermost frame outside the language's library and runtime.
	ChargeOwn Charge = "own"
	// ChargeLeaf takes the innermost frame, as pprof does.
	ChargeLeaf Charge = "leaf"
	// ChargeInstruction takes the innermost frame that is an instruction, so not the leaf [kernel].
	ChargeInstruction Charge = "instruction"
)

// ParseCharge reads the value of --charge.
func ParseCharge(typed string) (Charge, error) {
	charge := Charge(typed)
	if charge == ChargeOwn || charge == ChargeLeaf {
		return charge, nil
	}
	return "", fmt.Errorf("give %s or %s", ChargeOwn, ChargeLeaf)
}

// A View reads the stacks of one profile, and leaves them as they are. It is not safe for concurrent use.
type View struct {
	charge  Charge
	hide    *regexp.Regexp
	library *library.Index
	// compiled is set where inlined frames are passed over.
	compiled bool
	// unmarkedGaps is set where a stack may lack the caller of a function in libc, with no marker there.
	unmarkedGaps bool

	frames *frameTable
	names  map[Frame]string
	stack  []Frame // reused for each sample
}

// NewView returns a view of p. Frames that match hide, which may be nil, are charged to their callers.
func NewView(p *pprof.Profile, charge Charge, hide *regexp.Regexp) *View {
	v := &View{charge: charge, hide: hide, library: library.NewIndex(p), names: map[Frame]string{}}
	v.frames = &frameTable{of: memo.New(len(p.Location), v.addFrames), list: make([]Frame, 0, 2+len(p.Location))}
	v.frames.list = append(v.frames.list, Frame{}, hiddenFrame)
	return v
}

// ViewOf is NewView for a stored profile, which may be older than the markers on which a view relies.
func ViewOf(p *profile.Profile, charge Charge, hide *regexp.Regexp) *View {
	v := NewView(p.Pprof, charge, hide)
	v.unmarkedGaps = slices.ContainsFunc(p.Runs, mayHideCallers)
	return v
}

// mayHideCallers reports whether a run's stacks may skip callers without a marker frame there. That holds for
// frame-pointer stacks of the first release, whose runs are told by having neither a budget nor moved samples.
func mayHideCallers(run profile.Run) bool {
	isMoved := func(e profile.Event) bool { return e.Blame == profile.BlameStalled }
	return run.CallGraph == "fp" && run.Budget == nil && !slices.ContainsFunc(run.Events, isMoved)
}

// Compiled returns the view that has only the functions of the machine code, each with what was inlined into it.
func (v *View) Compiled() *View {
	compiled := *v
	compiled.compiled, compiled.stack = true, nil
	return &compiled
}

// allHidden stands in for a stack of which --hide leaves nothing.
var allHidden = &pprof.Location{Line: []pprof.Line{{Function: &pprof.Function{Name: "[hidden]"}}}}

var hiddenFrame = Frame{Location: allHidden, number: 1}

// Owner returns the frame that gets a sample. If that is not the innermost one,
// callee names the function that it called, in which the time went.
func (v *View) Owner(s *pprof.Sample) (owner Frame, callee string) {
	stack := s.Location
	if v.charge == ChargeInstruction {
		stack = ChargedStack(s)
	}
	if len(stack) == 0 {
		return Frame{}, ""
	}
	if v.charge == ChargeOwn {
		// A wait always ends in the scheduler, but other events have the kernel's frames because they were asked for.
		owner, callee = v.first(stack, func(r role) bool {
			return r == libraryCode || r == hiddenCode || r == kernelCode && s.Label[schema.LabelWait] != nil
		})
		isOwn := owner.Location != allHidden && (owner.role == userCode || owner.role == kernelCode)
		if isOwn && !v.mayLackCaller(stack, owner) {
			return owner, callee
		}
	}
	owner, callee = v.first(stack, func(r role) bool { return r == hiddenCode })
	if v.charge == ChargeOwn && owner.Location == stack[0] && len(stack) > 1 && InKernel(s) {
		caller, _ := v.first(stack[1:], func(r role) bool { return r == hiddenCode })
		return caller, schema.Kernel
	}
	return owner, callee
}

// mayLackCaller reports whether the way from the leaf to a frame crosses code that seldom keeps frame pointers, unmarked.
func (v *View) mayLackCaller(stack []*pprof.Location, frame Frame) bool {
	if !v.unmarkedGaps {
		return false
	}
	depth := slices.Index(stack, frame.Location)
	return depth > 1 && slices.ContainsFunc(stack[1:depth], func(l *pprof.Location) bool { return library.IsObject(l.Mapping) })
}

// first returns the innermost frame that is not passed over, and the name of the one before it.
func (v *View) first(stack []*pprof.Location, passOver func(role) bool) (found Frame, callee string) {
	var passed Frame
	for _, location := range stack {
		for _, frame := range v.framesAt(location) {
			if !passOver(frame.role) {
				return frame, v.calleeName(passed)
			}
			passed = frame
		}
	}
	return hiddenFrame, ""
}

func (v *View) calleeName(frame Frame) string {
	if frame.Location == nil {
		return ""
	}
	name, ok := v.names[frame]
	if ok {
		return name
	}
	m, f := frame.Location.Mapping, frame.function()
	if f != nil {
		name = v.library.CalledName(m, f)
	}
	if _, stripped := schema.StrippedObject(name); m != nil && (stripped || name == "") {
		name = path.Base(m.File)
	}
	v.names[frame] = name
	return name
}

// Stack returns the frames whose cumulative figures hold a sample: its owner, then
// the callers. Where the owner is the user's, those of the library are left out.
// The result is valid until the next call.
func (v *View) Stack(s *pprof.Sample) []Frame {
	owner, _ := v.Owner(s)
	return v.stackFrom(owner, s)
}

func (v *View) stackFrom(owner Frame, s *pprof.Sample) []Frame {
	v.stack = append(v.stack[:0], owner)
	depth := slices.Index(s.Location, owner.Location)
	if depth < 0 {
		return v.stack
	}
	onlyOwn := v.charge == ChargeOwn && owner.role == userCode
	startUp := false
	for n, location := range s.Location[depth:] {
		for _, frame := range v.framesAt(location) {
			startUp = startUp || frame.role == entryCode
			// Above the entry, code without a source file is a stripped _start or the main that rustc writes.
			frame.StartUp = startUp && frame.role != gap && (frame.role != userCode || !frame.hasFile())
			isCaller := n > 0 || frame.Index > owner.Index
			isLeftOut := frame.role == hiddenCode || onlyOwn && (frame.role == libraryCode || frame.StartUp)
			if isCaller && !isLeftOut {
				v.stack = append(v.stack, frame)
			}
		}
	}
	return v.stack
}
