// Package eventinfo shows events to the user: which ones exist, what one means
// on a machine, and what a plan would open.
package eventinfo

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A Plan is what a run would open.
type Plan struct {
	CPU     string `json:"cpu"`
	CPUName string `json:"cpu_name"`
	Events  []Attr `json:"events"`
	Notes   []Note `json:"notes"`
	Perf    string `json:"perf"` // the perf command that opens the same
}

// An Attr is one perf_event_attr, under the kernel's field names.
type Attr struct {
	Name  string   `json:"name"`
	Event string   `json:"event"`
	Feeds []string `json:"feeds"` // every event that draws on it
	PMU   string   `json:"pmu"`
	Type  uint32   `json:"type"`

	Config         string `json:"config"`
	Config1        string `json:"config1"`
	Config2        string `json:"config2"`
	BreakpointType uint32 `json:"bp_type,omitempty"`
	Period         uint64 `json:"sample_period"`
	Freq           uint64 `json:"sample_freq,omitempty"`
	Precise        int    `json:"precise_ip"`
	MinPrecise     int    `json:"min_precise_ip"`
	ExcludeUser    bool   `json:"exclude_user"`
	ExcludeKernel  bool   `json:"exclude_kernel"`
	ExcludeGuest   bool   `json:"exclude_guest,omitempty"`
	ContextSwitch  bool   `json:"context_switch,omitempty"`

	// KernelToCaller says that exclude_kernel is cleared where privilege allows, and Twin that a second counter only counts.
	KernelToCaller bool `json:"kernel_to_caller,omitempty"`
	Twin           bool `json:"twin,omitempty"`

	FilterLater bool   `json:"filtered_later,omitempty"`
	Memory      bool   `json:"memory,omitempty"`
	CoreType    string `json:"core_type,omitempty"`
	CPUs        []int  `json:"cpus,omitempty"`
	Counters    []int  `json:"counters,omitempty"`
	Follows     bool   `json:"in_group,omitempty"`
	Auxiliary   bool   `json:"auxiliary,omitempty"`

	Register    string `json:"event_select_register,omitempty"`
	EventSelect string `json:"event_select,omitempty"`

	ibs bool
}

// A Note is a remark on how an event would be measured.
type Note struct {
	Rule    string   `json:"rule"`
	Events  []string `json:"events"`
	Message string   `json:"message"`
}

func hex(n uint64) string { return fmt.Sprintf("%#x", n) }

// DescribePlan returns what a plan would open on m, with a value of --call-graph.
func DescribePlan(m *event.Machine, plan *event.Plan, callGraph string) Plan {
	p := Plan{CPU: m.CPU, CPUName: m.Name, Events: []Attr{}, Notes: []Note{}, Perf: perfCommand(plan, callGraph)}
	for i, a := range plan.Attrs {
		attr := Attr{
			Name: a.Name, Event: a.Event, Feeds: []string{}, PMU: a.PMU, Type: a.Type,
			Config: hex(a.Config), Config1: hex(a.Config1), Config2: hex(a.Config2), BreakpointType: a.BreakpointType,
			Period: a.Period, Freq: a.Freq, Precise: a.Precise, MinPrecise: a.MinPrecise,
			ExcludeUser: !a.User && !a.FilterLater, ExcludeKernel: !a.Kernel && !a.FilterLater,
			ExcludeGuest: a.ExcludeGuest, ibs: a.IBS || a.Ops == record.OpSPE,
			KernelToCaller: a.KernelToCaller, Twin: a.Twin, FilterLater: a.FilterLater, Memory: a.Ops.HasData(),
			CoreType: a.CoreType, CPUs: a.CPUs, Counters: a.Counters, Follows: a.Follows, Auxiliary: a.Auxiliary,
		}
		if a.Wait { // it is sampled in the scheduler, whichever frames it keeps
			attr.ContextSwitch, attr.ExcludeUser, attr.ExcludeKernel = true, false, false
		}
		for _, e := range plan.Events {
			if slices.Contains(e.Attrs, i) {
				attr.Feeds = append(attr.Feeds, e.Name)
			}
		}
		if name, value, ok := m.Register(a); ok {
			attr.Register, attr.EventSelect = name, hex(value)
		}
		p.Events = append(p.Events, attr)
	}
	for _, n := range plan.Notes {
		p.Notes = append(p.Notes, Note(n))
	}
	return p
}

// Write prints the plan as text.
func (p Plan) Write(w io.Writer) error {
	s := newSheet(w)
	s.printf("CPU: %s\n", cpuTitle(p.CPU, p.CPUName))
	for _, a := range p.Events {
		title := strings.Join(a.Feeds, ", ")
		switch {
		case a.Auxiliary:
			title = a.Event + ", which leads the group of " + a.Name
		case title != a.Event:
			title += " = " + a.Event
		}
		s.printf("\n%s\n", text.Safe(title))
		a.writeRows(s)
	}
	p.writeEnd(s)
	return s.flush()
}

func (p Plan) writeEnd(s *sheet) {
	s.printf("\n")
	for _, n := range p.Notes {
		s.printf("note: %s\n", text.Safe(n.Message))
	}
	s.printf("with perf: %s\n", p.Perf)
}

func cpuTitle(id, name string) string {
	if name == "" {
		return text.Safe(cmp.Or(id, "unknown")) + ", which the catalog lacks"
	}
	return name + " (" + id + ")"
}

func (a Attr) writeRows(s *sheet) {
	fields := fmt.Sprintf("type=%d config=%s", a.Type, a.Config)
	add := func(set bool, format string, args ...any) {
		if set {
			fields += " " + fmt.Sprintf(format, args...)
		}
	}
	add(a.BreakpointType != 0, "bp_type=%d bp_addr=%s bp_len=%s", a.BreakpointType, a.Config1, a.Config2)
	add(a.BreakpointType == 0 && a.Config1 != "0x0", "config1=%s", a.Config1)
	add(a.BreakpointType == 0 && a.Config2 != "0x0", "config2=%s", a.Config2)
	add(a.Period != 0, "sample_period=%d", a.Period)
	add(a.Freq != 0, "freq=1 sample_freq=%d", a.Freq)
	add(a.Precise != 0, "precise_ip=%d", a.Precise)
	add(a.ContextSwitch, "context_switch=1")
	add(a.ExcludeUser, "exclude_user=1")
	add(a.ExcludeKernel, "exclude_kernel=1")
	add(a.ExcludeGuest, "exclude_guest=1")
	s.row("pmu", a.PMU)
	s.row("attr", fields)
	if a.Register != "" {
		s.row("register", a.Register+" = "+a.EventSelect)
	}
	s.row("counters", numbers(a.Counters))
	s.row("cpus", numbers(a.CPUs))
	if a.MinPrecise < a.Precise {
		s.row("precision", fmt.Sprintf("steps down as far as %d if the kernel refuses %d", a.MinPrecise, a.Precise))
	}
	if a.ContextSwitch {
		s.row("samples", "give the stack at each context switch; the switch records after them give the wait's length")
		s.row("privilege", "without it, exclude_kernel=1: the totals stay exact, and long waits get their stacks from /proc")
	}
	if a.KernelToCaller {
		s.row("privilege", "with it, exclude_kernel=0: kernel time goes to its caller, as [kernel]")
	}
	if a.Twin {
		s.row("twin", "a second counter takes no samples, and so is never throttled")
	}
	if a.Memory {
		s.row("samples", "hold the address of the data")
	}
	if a.FilterLater {
		s.row("scope", "the PMU cannot exclude a privilege level, so hwprof drops those samples")
	}
}

// numbers writes a sorted list as the kernel does: 0-3,8.
func numbers(list []int) string {
	var parts []string
	for i := 0; i < len(list); i++ {
		first := i
		for i+1 < len(list) && list[i+1] == list[i]+1 {
			i++
		}
		part := fmt.Sprint(list[first])
		if i > first {
			part += fmt.Sprint("-", list[i])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}
