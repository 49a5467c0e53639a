package profile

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
	// Delay and Every are those flags, in nanoseconds, or 0.
	Delay int64 `json:"delay_ns,omitempty"`
	Every int64 `json:"every_ns,omitempty"`
	// Paused says that the run began paused, and Controlled that --control left out any part of it.
	Paused     bool `json:"paused,omitempty"`
	Controlled bool `json:"controlled,omitempty"`

	CPU  string `json:"cpu"`           // in perf's form; empty when unknown
	SMT  *bool  `json:"smt,omitempty"` // nil when unknown
	Host string `json:"host,omitempty"`
	Rank *int   `json:"rank,omitempty"`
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
