// Package rule lists the rules that findings come from. Scripts rely on these
// ids, and profiles store them.
package rule

// A Rule says what a finding is about.
type Rule string

// ID returns the rule as profile.Finding and event.Note hold it.
func (r Rule) ID() string { return string(r) }

// Of counts and their samples. The audit applies these, and can do so again to a stored profile.
const (
	AlwaysZero    Rule = "always-zero"
	ExactCount    Rule = "exact-count"
	FewSamples    Rule = "few-samples"
	Identity      Rule = "identity"
	Implausible   Rule = "implausible"
	Lost          Rule = "lost"
	MostlyWaiting Rule = "mostly-waiting"
	Multiplexed   Rule = "multiplexed"
	NeverRan      Rule = "never-ran"
	Overlap       Rule = "overlap"
	Resonance     Rule = "resonance"
	Scale         Rule = "scale"
	Skid          Rule = "skid"
	Subset        Rule = "subset"
	SummedRatio   Rule = "summed-ratio"
	SkippedTicks  Rule = "skipped-ticks"
	Throttled     Rule = "throttled"
	TopdownGap    Rule = "topdown-gap"
	Unchecked     Rule = "unchecked"
)

// Of the events that were planned and opened.
const (
	Attach        Rule = "attach"
	CoreType      Rule = "core-type"
	Counters      Rule = "counters"
	DefaultEvent  Rule = "default-event"
	IBS           Rule = "ibs"
	IBSFiltered   Rule = "ibs-filtered"
	LoadLatency   Rule = "load-latency"
	NotPrecise    Rule = "not-precise"
	Offcore       Rule = "offcore"
	Period        Rule = "period"
	Precision     Rule = "precision"
	RingSize      Rule = "ring-size"
	Watchpoint    Rule = "watchpoint"
	SPE           Rule = "spe"
	SPECollisions Rule = "spe-collisions"
	SPETruncated  Rule = "spe-truncated"
	StandIn       Rule = "stand-in"
)

// Of the program's run.
const (
	Duration    Rule = "duration"
	ExitStatus  Rule = "exit-status"
	Interrupted Rule = "interrupted"
	Process     Rule = "process"
	Setuid      Rule = "setuid"
	Survivors   Rule = "survivors"
	Topdown     Rule = "topdown"
)

// Of names and call stacks.
const (
	FramePointers Rule = "frame-pointers"
	LostMappings  Rule = "lost-mappings"
	Symbols       Rule = "symbols"
	Types         Rule = "types"
	Truncated     Rule = "truncated"
	Unmapped      Rule = "unmapped"
	UnwindTable   Rule = "unwind-table"
)

// FalseSharing names data that threads contend for only because it lies in one cache line.
const FalseSharing Rule = "false-sharing"

// Of waits.
const (
	GoroutineWaits Rule = "goroutine-waits"
	IdleThreads    Rule = "idle-threads"
	WaitStacks     Rule = "wait-stacks"
	WaitsLost      Rule = "waits-lost"
)

// LeftOut names the lines of a table whose counts were not used.
const LeftOut Rule = "left-out"

// MetricEvent names the unknown events in the metrics of a group or a file.
const MetricEvent Rule = "metric-event"

// Of imports.
const (
	DamagedInput     Rule = "damaged-input"
	IBSCycles        Rule = "ibs-cycles"
	IBSErratum       Rule = "ibs-erratum"
	IBSUndecoded     Rule = "ibs-undecoded"
	MaybeMultiplexed Rule = "maybe-multiplexed"
	DeferredCallers  Rule = "deferred-callers"
	NoPeriod         Rule = "no-period"
	PartialInput     Rule = "partial-input"
	SPEFiltered      Rule = "spe-filtered"
	SPEInjected      Rule = "spe-injected"
	SPEUntimed       Rule = "spe-untimed"
	UnknownRecords   Rule = "unknown-records"
	TraceSkipped     Rule = "trace-skipped"
)

// Of simulations.
const (
	CacheGeometry      Rule = "cache-geometry"
	Caches             Rule = "caches"
	CallersDropped     Rule = "callers-dropped"
	ChangedFile        Rule = "changed-file"
	CountsLost         Rule = "counts-lost"
	NoCallers          Rule = "no-callers"
	NotSampled         Rule = "not-sampled"
	RanCopy            Rule = "ran-copy"
	Simulated          Rule = "simulated"
	StoreMisses        Rule = "store-misses"
	UnknownInstruction Rule = "unknown-instruction"
	UnseenExec         Rule = "unseen-exec"
	UnseenFork         Rule = "unseen-fork"
)

// Of merges and comparisons.
const (
	DifferentBlame    Rule = "different-blame"
	DifferentCaches   Rule = "different-caches"
	DifferentCommand  Rule = "different-command"
	DifferentCPU      Rule = "different-cpu"
	DifferentDuration Rule = "different-duration"
	DifferentEnd      Rule = "different-end"
	DifferentEvent    Rule = "different-event"
	DifferentRuns     Rule = "different-runs"
	DifferentSource   Rule = "different-source"
	FewRuns           Rule = "few-runs"
	KernelSamples     Rule = "kernel-samples"
	LinesByPosition   Rule = "lines-by-position"
	LowerBound        Rule = "lower-bound"
	OneRun            Rule = "one-run"
	OneSidedEvent     Rule = "one-sided-event"
	PartialEvent      Rule = "partial-event"
	Unattributed      Rule = "unattributed"
	UnknownNoise      Rule = "unknown-noise"
)
