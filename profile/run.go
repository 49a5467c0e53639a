package profile

import "encoding/json"

// formatVersion is the version of the metadata that this release writes.
const formatVersion = 1

// Source says where a run's samples came from.
type Source string

// The sources.
const (
	Live      Source = "live"
	Imported  Source = "import"
	Simulated Source = "simulated"
)

// A Run is the metadata of one recording. A merged profile holds several.
type Run struct {
	Format  int      `json:"format"`
	ID      string   `json:"run"`
	Source  Source   `json:"source"`
	Command []string `json:"command"`
	// Target holds the flags that chose what to measure, if not the command alone: ["-p", "1234"].
	Target []string `json:"target,omitempty"`
	CPU    string   `json:"cpu"`           // in perf's form; empty when unknown
	SMT    *bool    `json:"smt,omitempty"` // nil when unknown
	Host   string   `json:"host,omitempty"`
	Rank   *int     `json:"rank,omitempty"`
	// End is nil when unknown: where hwprof did not start the program, and in every --every profile but the last.
	End *End `json:"end,omitempty"`

	// Elapsed is the length of the recording, and CPUTime the time for which
	// the target ran in it, summed over threads. Both are nanoseconds, and 0
	// when unknown.
	Elapsed int64 `json:"elapsed_ns,omitempty"`
	CPUTime int64 `json:"cpu_time_ns,omitempty"`
	// Budget is nil where the threads were not followed: in imports, simulations and runs on whole CPUs.
	Budget *Budget `json:"budget,omitempty"`

	// Threads and CPUs are how many the target was seen to use, or 0 when
	// unknown. Each thread may leave up to one SAV unsampled on each CPU.
	// Where whole CPUs were measured, Threads is 1.
	Threads int `json:"threads,omitempty"`
	CPUs    int `json:"cpus,omitempty"`

	CallGraph string `json:"call_graph,omitempty"`
	// DataAddresses says that samples had data addresses, or the registers that give them, so shared cache lines were looked for.
	DataAddresses bool `json:"data_addresses,omitempty"`
	// Timeline is the step of the time label in milliseconds, or 0.
	Timeline int64 `json:"timeline_ms,omitempty"`
	// Caches is the geometry that a simulated run used.
	Caches string `json:"caches,omitempty"`
	// Threaded says whether any process of a simulated run had several threads. It is nil when unknown.
	Threaded *bool `json:"threaded,omitempty"`

	Events   []Event   `json:"events"`
	Findings []Finding `json:"findings"`
}

// CountKind says how good an event's count is.
type CountKind string

// The kinds of count. An event without a count has the empty kind.
const (
	Exact      CountKind = "exact"
	Scaled     CountKind = "scaled"      // multiplexed
	LowerBound CountKind = "lower_bound" // throttled with no twin, or missing on some cores or in a setuid child
)

// An Event is the account of one event in one run.
type Event struct {
	Name    string `json:"name"`
	Event   string `json:"event"`
	Unit    string `json:"unit"`
	Config  string `json:"config"`
	Config1 string `json:"config1,omitempty"`
	// Scope is "u", "k" or "uk": the privilege levels measured.
	Scope    string `json:"scope,omitempty"`
	Hardware bool   `json:"hardware,omitempty"`

	// Kind, Mechanism and Blame are filled in by Read where a profile does not store them.
	Kind      EventKind `json:"kind,omitempty"`
	Mechanism Mechanism `json:"mechanism,omitempty"`
	Blame     Blame     `json:"blame,omitempty"`
	// Unmoved is the share of samples that stay where the interrupt came, since
	// the instruction that waited could not be told. It is nil where that was not tried.
	Unmoved *float64 `json:"unmoved,omitempty"`

	Precise int `json:"precise"`
	// ExactShare is the share of samples whose address was exact; nil unless
	// precision was asked for and there are samples.
	ExactShare *float64 `json:"exact_share,omitempty"`

	SAV        *uint64 `json:"sav"` // nil in frequency mode
	Freq       uint64  `json:"freq,omitempty"`
	Samples    uint64  `json:"samples"`
	Scale      float64 `json:"scale"`
	Attributed uint64  `json:"attributed"` // Σ period × Scale
	// InKernel is set where kernel time was sampled and charged to its callers.
	InKernel *KernelPart `json:"in_kernel,omitempty"`
	// StreamSamples is how many samples it was picked from, where one stream such as IBS feeds several events.
	StreamSamples uint64 `json:"stream_samples,omitempty"`

	Counted   *uint64   `json:"counted"` // nil where no count exists
	CountKind CountKind `json:"count_kind,omitempty"`
	// RawCount is the count before scaling, taken in Running of Wanted nanoseconds.
	RawCount *uint64 `json:"raw_count,omitempty"`
	Running  uint64  `json:"time_running_ns,omitempty"`
	Wanted   uint64  `json:"time_wanted_ns,omitempty"`
	// NeverRan is set when the event opened but never got a counter: it was not measured.
	NeverRan bool `json:"never_ran,omitempty"`

	Lost uint64 `json:"lost"`
	// LostOutsideRing is how many of the lost samples were dropped while the ring had room.
	LostOutsideRing uint64 `json:"lost_outside_ring,omitempty"`
	// RingLimit is set where rings overflowed that the limit on locked memory had cut to this many bytes.
	RingLimit int `json:"ring_limit,omitempty"`

	Throttled  uint64     `json:"throttled"` // how often the kernel stopped it
	Throttling Throttling `json:"throttling,omitzero"`

	// Unattributed splits Counted − Attributed − Throttling.Restored by cause, where that is positive.
	Unattributed Unattributed `json:"unattributed,omitzero"`
}

// A KernelPart is what of an event's Samples and Attributed has the leaf [kernel].
type KernelPart struct {
	Samples    uint64 `json:"samples"`
	Attributed uint64 `json:"attributed"`
}

// Unattributed is what a count holds beyond its samples.
type Unattributed struct {
	BelowSAV   uint64 `json:"below_sav,omitempty"`
	Lost       uint64 `json:"lost,omitempty"`
	KernelTime uint64 `json:"kernel_time,omitempty"`
	// Throttled is what passed while the counter was stopped, and could be given to no stack.
	Throttled uint64 `json:"throttled,omitempty"`
	// SkippedTicks is the time for which a clock's timer came too late to take its samples.
	SkippedTicks uint64 `json:"skipped_ticks,omitempty"`
	// NoStack is the time of waits whose stack is not known, and IdleThreads that of threads which only sat idle.
	NoStack     uint64 `json:"no_stack,omitempty"`
	IdleThreads uint64 `json:"idle_threads,omitempty"`
}

// Total sums the causes.
func (u Unattributed) Total() uint64 {
	return u.BelowSAV + u.Lost + u.KernelTime + u.Throttled + u.SkippedTicks + u.NoStack + u.IdleThreads
}

// Severity ranks a finding.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// A Finding is something that a reader of the numbers should know.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Events   []string `json:"events"`
	Message  string   `json:"message"`
	// Subject tells apart the findings of one rule that concern no event, such as those about different files.
	Subject string `json:"subject,omitempty"`
}

// MarshalJSON writes a finding that concerns no event with an empty list, not null.
func (f Finding) MarshalJSON() ([]byte, error) {
	type plain Finding
	f.Events = append([]string{}, f.Events...)
	return json.Marshal(plain(f))
}
