// Package schema names the sample types, labels and frames of a stored
// profile. Scripts rely on these strings: see docs/profile-format.md.
package schema

// Sample types.
const (
	Samples         = "samples"    // the last sample type
	SimulatedSuffix = ".simulated" // L1_MISS.simulated
	Topdown         = "topdown"    // the event label of derived samples, and the stem of their types
)

// Nanoseconds is the unit of the clocks.
const Nanoseconds = "nanoseconds"

// Labels that hold text.
const (
	LabelEvent    = "event"
	LabelProcess  = "process"
	LabelThread   = "thread"
	LabelSource   = "source"
	LabelData     = "data"
	LabelRestored = "restored" // on events that throttling hid, given back to the stacks sampled next to the stops
	LabelCoreType = "core_type"
	LabelHost     = "host"
	LabelRun      = "run" // the run's id, in a recording of several runs
)

// LabelWait says why a thread was off the CPU. A wait whose start was not seen may lack it.
const (
	LabelWait     = "wait"
	WaitBlocked   = "blocked"
	WaitPreempted = "preempted"
)

// Labels that hold a number. Each has a unit, or pprof would drop a 0.
const (
	LabelPeriod  = "period"
	LabelPID     = "pid"
	LabelTID     = "tid"
	LabelCPU     = "cpu"
	LabelTime    = "time" // milliseconds from the start to the sample's step
	LabelLatency = "latency"
	LabelRank    = "rank"
)

// Frames that stand for no code. They have no mapping, file or line.
const (
	Unattributed   = "[unattributed]" // the root above the next seven
	BelowSAV       = "[below SAV]"
	Lost           = "[lost]"
	Throttled      = "[throttled]"
	SkippedTicks   = "[skipped ticks]"
	StolenTime     = "[stolen time]"
	KernelTime     = "[kernel time]"
	NoStack        = "[no stack]"        // of waits
	IdleThreads    = "[idle threads]"    // of waits, which keep their frames between this leaf and that root
	Kernel         = "[kernel]"          // the leaf of kernel time that is charged to the user's stack
	Truncated      = "[truncated]"       // the root of a stack that was cut short
	MissingCallers = "[missing callers]" // inside a stack, where a frame-pointer chain skips some
)
