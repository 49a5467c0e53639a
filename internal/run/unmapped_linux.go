package run

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// unmappedWatchpoints holds the watchpoints whose address no mapping has covered so far,
// by their index in the plan. A count of 0 from one of them is no measurement.
type unmappedWatchpoints map[int]event.Attr

func newUnmappedWatchpoints(plan *event.Plan, proc procfs.FS, attached []int) unmappedWatchpoints {
	u := unmappedWatchpoints{}
	for i, a := range plan.Attrs {
		inKernel := a.Config1>>63 != 0
		if a.BreakpointType != 0 && a.Variable == "" && !inKernel {
			u[i] = a
		}
	}
	for _, pid := range attached {
		if len(u) > 0 {
			proc.Describe(pid, true, u.apply)
		}
	}
	return u
}

func (u unmappedWatchpoints) apply(r record.Record) {
	switch r := r.(type) {
	case *record.Mmap:
		for i, a := range u {
			if a.Config1-r.Start < r.Len {
				delete(u, i)
			}
		}
	case *record.Count:
		u.void(r)
	}
}

// void sets the running time of an unmapped watchpoint to 0, so that it reads as not measured.
func (u unmappedWatchpoints) void(c *record.Count) {
	if c.Value > 0 {
		delete(u, c.Attr)
	}
	if _, ok := u[c.Attr]; ok {
		c.Running = 0
	}
}

func (u unmappedWatchpoints) voidAll(counts []record.Count) {
	for i := range counts {
		u.void(&counts[i])
	}
}

func (u unmappedWatchpoints) findings() (findings []profile.Finding) {
	for _, i := range slices.Sorted(maps.Keys(u)) {
		findings = append(findings, profile.Finding{
			Rule: rule.Watchpoint.ID(), Severity: profile.Warning, Events: []string{u[i].Name},
			Message: fmt.Sprintf("%s is not measured: nothing was ever mapped at %#x. Most programs are loaded at a random "+
				"address, and not at the one that nm gives. Watch the variable by its name, as in mem:counter:w.", u[i].Name, u[i].Config1),
		})
	}
	return findings
}
