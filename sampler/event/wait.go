package event

import (
	"errors"
	"slices"
)

const (
	waitName  = "WAIT"
	waitAbout = "time that threads spend off the CPU, blocked or preempted"
)

// wait is a sample at every context switch, for the stack, and the kernel's switch records, for the length.
func wait() resolution {
	switches, _ := findGeneric("context-switches")
	s := draftAttr{Attr: Attr{Event: waitName, PMU: "software", Type: typeSoftware, Config: switches.config, Wait: true}, sav: 1, unit: "nanoseconds"}
	return resolution{name: waitName, about: waitAbout, drafts: []draftAttr{s}}
}

// checkWait refuses what makes no sense for WAIT.
func (p *planner) checkWait(spec Spec) error {
	switch {
	case p.use == counting:
		return errors.New("the kernel has no counter for this; hwprof record -e WAIT gives the total, and the lines that wait")
	case spec.Period != 0 || spec.Freq != 0 || spec.Ops != 0:
		return errors.New("every wait is recorded with its length, so there is no rate to set; leave out sa=, freq= and ops=")
	case spec.Guest || spec.Host || spec.NonIdle:
		return errors.New("the modifiers G, H and I belong to hardware events; leave them out")
	case slices.ContainsFunc(p.streams, func(s *stream) bool { return s.Wait }):
		return errors.New("a recording can have WAIT only once; leave one out")
	}
	return nil
}

// WaitAttr returns the index of the attr of WAIT, or -1.
func (p *Plan) WaitAttr() int { return slices.IndexFunc(p.Attrs, func(a Attr) bool { return a.Wait }) }
