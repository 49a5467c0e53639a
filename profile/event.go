package profile

// An Event says how one event was sampled in one run, and how its samples compare with its count.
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
	// Unmoved is the share of samples that stay at the address of their interrupt, since the instruction that
	// waited could not be told. It is nil where moving them was not tried.
	Unmoved *float64 `json:"unmoved,omitempty"`

	Precise int `json:"precise"`
	// ExactShare is the share of samples whose address was exact; nil unless
	// precision was asked for and there are samples.
	ExactShare *float64 `json:"exact_share,omitempty"`

	SAV        *uint64 `json:"sav"` // the sample-after value, or sampling period; nil in frequency mode
	Freq       uint64  `json:"freq,omitempty"`
	Samples    uint64  `json:"samples"`
	Scale      float64 `json:"scale"`
	Attributed uint64  `json:"attributed"` // Σ period × Scale
	// InKernel is set where kernel time was sampled and charged to its callers.
	InKernel *KernelPart `json:"in_kernel,omitempty"`
	// StreamSamples is the number of all samples of its attr, where one attr such as ibs_op feeds several events.
	StreamSamples uint64 `json:"stream_samples,omitempty"`

	Counted   *uint64   `json:"counted"` // nil where no count exists
	CountKind CountKind `json:"count_kind,omitempty"`
	// RawCount is the count before scaling, taken in Running of Wanted nanoseconds.
	RawCount *uint64 `json:"raw_count,omitempty"`
	Running  uint64  `json:"time_running_ns,omitempty"`
	Wanted   uint64  `json:"time_wanted_ns,omitempty"`
	// NeverRan is set when the event opened but was not measured: it never got a counter, or watched an address that was never mapped.
	NeverRan bool `json:"never_ran,omitempty"`

	Lost uint64 `json:"lost"`
	// LostOutsideRing is how many of the lost samples were dropped while the ring had room.
	LostOutsideRing uint64 `json:"lost_outside_ring,omitempty"`
	// RingLimit is the size in bytes to which the limit on locked memory cut the rings. It is set only if samples were lost in them.
	RingLimit int `json:"ring_limit,omitempty"`

	Throttled  uint64     `json:"throttled"` // how often the kernel throttled it
	Throttling Throttling `json:"throttling,omitzero"`

	// Unattributed splits Counted − Attributed − Throttling.Restored by cause, where that is positive.
	Unattributed Unattributed `json:"unattributed,omitzero"`
}

// CountKind says how good an event's count is.
type CountKind string

// The kinds of count. An event without a count has the empty kind.
const (
	Exact      CountKind = "exact"
	Scaled     CountKind = "scaled"      // multiplexed
	LowerBound CountKind = "lower_bound" // throttled with no twin, or missing on some cores or in a setuid child
)

// A KernelPart is the part of an event's Samples and Attributed that has the leaf [kernel].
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
	// StolenTime is such time for which a hypervisor held the CPU, so that the program did not run.
	StolenTime uint64 `json:"stolen_time,omitempty"`
	// NoStack is the time of waits whose stack is not known, and IdleThreads that of threads which only sat idle.
	NoStack     uint64 `json:"no_stack,omitempty"`
	IdleThreads uint64 `json:"idle_threads,omitempty"`
}

// Total sums the causes.
func (u Unattributed) Total() uint64 {
	return u.BelowSAV + u.Lost + u.KernelTime + u.Throttled + u.SkippedTicks + u.StolenTime + u.NoStack + u.IdleThreads
}
