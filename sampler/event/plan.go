// Package event turns event specs such as "L1_MISS:sa=2000" into a plan: the
// perf_event attrs to open on one machine, and the events that they yield.
package event

import "github.com/hwprof/hwprof/sampler/record"

// A Plan says what to open and how its samples become events. One event may
// draw on several attrs (the core types of a hybrid CPU), and one attr may
// feed several events (an IBS stream, or two latency thresholds).
type Plan struct {
	Events []Event // in the order given
	Attrs  []Attr
	Notes  []Note
}

// An Event is a quantity as the user knows it: one sample type of a profile.
type Event struct {
	Name  string // such as "L1_MISS" or "cycles:k"
	Event string // what the name stands for on this machine
	Unit  string // "count" or "nanoseconds"; when counting, also a unit from sysfs such as "Joules"
	Attrs []int  // indexes into Plan.Attrs

	// Lacking lists the core types of a hybrid CPU on which it is not measured.
	Lacking []CoreType

	// Only and LatencyAbove pick the event's samples out of its attr's. A sample counts when its operation has
	// every outcome in Only and, if LatencyAbove is not 0, took more cycles than that. An event with either set
	// has no exact count.
	Only         record.Outcome
	LatencyAbove uint64

	// Latency adds the sample type Name + ".cycles": latency × period.
	Latency bool
}

// An Attr is a portable description of one perf_event_attr.
type Attr struct {
	Name  string // the first event that it feeds
	Event string
	PMU   string // its name in sysfs
	Type  uint32

	Config, Config1, Config2 uint64
	BreakpointType           uint32
	// Variable is what a watchpoint watches, where the spec gives a name. Until
	// its address is known, Config1 is an offset into it, and a Config2 of 0 means all of it.
	Variable string

	// When sampling, one of these is set: sample_period or sample_freq.
	Period, Freq uint64
	// PeakRate estimates the samples a second on a CPU that does little but cause the event; 0 if unknown.
	PeakRate uint64

	// Precise is the precise_ip to ask for. The sampler may step down as far
	// as MinPrecise.
	Precise, MinPrecise int
	// ExactRegisters asks PEBS for the registers as the sampled instruction left them, in place
	// of those at the interrupt. They give the data address of an event that has none, such as cycles.
	ExactRegisters bool

	// User and Kernel say which privilege levels are measured. With
	// FilterLater the PMU refuses exclude bits, and other samples are dropped
	// after the fact.
	User, Kernel, FilterLater bool
	// KernelToCaller is set for a clock, or the default event, that lacks Kernel. Where privilege allows,
	// it samples the kernel all the same, so that time there can be charged to the code that entered it.
	// Such a sample has ModeKernel, and the user's IP and call chain.
	KernelToCaller bool
	// These are set by perf's modifiers H, G and I. A PMU that cannot count in
	// the virtual machines that it hosts, as Apple's, always needs ExcludeGuest.
	ExcludeGuest, ExcludeHost, ExcludeIdle bool

	IBS      bool   // it uses one of AMD's PMUs ibs_op and ibs_fetch
	Hardware bool   // it takes a hardware counter, so it may be multiplexed
	Clock    bool   // cpu-clock or task-clock
	CPUs     []int  // the CPUs that its PMU covers; nil for all
	CoreType string // on a hybrid CPU, the name of a CoreType
	Ops      record.OpFormat

	// Wait is set for the attr of WAIT, which also asks for PERF_RECORD_SWITCH. Kernel then
	// only says whether its stacks have the kernel's frames. The sampler sets
	// SwitchesOnly where it lacks the privilege to take a stack at each switch.
	Wait, SwitchesOnly bool

	Follows   bool // it joins the group of the attr before it
	Auxiliary bool // it only leads a group, and is never sampled
	// Twin asks for a second counter that takes no samples, and so goes on while the kernel throttles the first.
	Twin bool
	// Steady is set with Twin for an event that all code causes at the same rate, such as cycles.
	Steady bool

	// When counting: a count times Scale, unless that is 0, is in the event's
	// unit. A SystemWide attr counts for no process: open it once on each of CPUs.
	Scale      float64
	SystemWide bool

	// Counters lists the general counters that it may use; nil for any. Fixed
	// says that a fixed counter can take it.
	Counters []int
	Fixed    bool

	// Refused is advice to add to the error when the kernel refuses the attr for lack of privilege.
	Refused string
}

// A Note tells the user something about how an event is measured.
type Note struct {
	Rule    string
	Events  []string
	Message string
}

// A CoreType is one kind of core in a hybrid CPU.
type CoreType struct {
	Name string // "core", "atom" or "lowpower"; on arm64, the name of the design
	CPUs []int  // nil for a machine that ForCPU described
}
