package profile

// EventKind says how an event's values came about, and so whether they have a sampling error.
type EventKind string

// The kinds of event.
const (
	KindSampled   EventKind = "sampled"   // each sample stands for a period of events
	KindComplete  EventKind = "complete"  // every event is a sample, as with sa=1 when nothing is lost
	KindSimulated EventKind = "simulated" // the simulator counted every event
)

// Mechanism says what took an event's samples. It is empty when that is unknown.
type Mechanism string

// The mechanisms.
const (
	ByCounter    Mechanism = "counter" // the overflow interrupt of a hardware counter
	ByPEBS       Mechanism = "pebs"    // Intel's precise events
	ByIBS        Mechanism = "ibs"     // AMD's instruction-based sampling
	BySPE        Mechanism = "spe"     // Arm's statistical profiling extension
	ByClock      Mechanism = "clock"   // cpu-clock or task-clock
	BySoftware   Mechanism = "software"
	BySwitch     Mechanism = "switch" // the kernel's switch records, which give WAIT
	ByTracepoint Mechanism = "tracepoint"
	ByWatchpoint Mechanism = "watchpoint"
	BySimulator  Mechanism = "simulator"
)

// Blame says which instruction is the leaf of an event's samples.
type Blame string

// The kinds of blame.
const (
	BlameExact   Blame = "exact"   // the one that caused the event, as the hardware or the kernel told
	BlameStalled Blame = "stalled" // the one that waited, worked out from where the interrupt came
	BlameSampled Blame = "sampled" // the one at which the interrupt came
)
