// Package counts holds tables of event counts, whoever took them: the input of
// the audit, of metrics and of top-down analysis.
package counts

import (
	"cmp"
	"slices"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/profile"
)

// Nanoseconds is the unit of the clocks, whatever a tool printed them in.
const Nanoseconds = schema.Nanoseconds

// A Count is one event's figure in a table.
type Count struct {
	Name    string   // as the user or the other tool wrote it
	Event   string   // the name that this CPU's catalog or the kernel gives it; empty when unknown
	Aliases []string // other names for the same event, such as L1_MISS

	Measured bool // false when the event never ran or is not supported
	Value    float64
	// LowerBound is set when a part of the work went uncounted: the event was
	// throttled, or one type of core lacks it.
	LowerBound bool
	// Elsewhere is the share of the CPU time that passed on the types of core
	// that lack the event, and Lacking names those.
	Elsewhere float64
	Lacking   []string

	Spec        string // how to ask hwprof for it, where Name will not do
	Unit        string // empty for a plain count
	Scope       Scope
	Hardware    bool
	Unsupported bool     // the other tool could not open it
	Encoding    string   // its config, in hex; empty when unknown
	Errata      []string // this CPU's, for this event
	Hint        string   // when Event is empty, "(did you mean X?)" or nothing

	// Share is the part of the time that a multiplexed event spent on a
	// counter, and 0 for one that had a counter throughout.
	Share float64
	// Spread is the standard error of Value, where that is a mean of runs.
	Spread float64
	// Sampling is nil for an event that was only counted.
	Sampling *Sampling
}

// A Scope is the part of the work that a count covers. The zero Scope is all of it.
// Counts can be compared only where their scopes are equal.
type Scope struct {
	Levels   string // "u" or "k" for one privilege level alone
	CoreType string // a hybrid CPU's PMU, such as "cpu_atom", for one type of core alone
	Runs     int    // the number of runs that have the event, where others lack it
}

// Sampling tells how an event was sampled.
type Sampling struct {
	// Kind and Mechanism are empty in another tool's table.
	Kind      profile.EventKind
	Mechanism profile.Mechanism

	Estimate stats.Estimate
	SAV      uint64 // 0 in frequency mode, or when runs differ
	Scale    float64
	// Counted is set when the Count's value was read from a counter. Without
	// it, the value is the estimate.
	Counted bool

	Precise         bool // nearly all samples have the address that caused the event
	Moved           bool // most samples were moved to the instruction that waited
	Lost, Throttled uint64
	Unattributed    profile.Unattributed
	// These are as in profile.Event.
	LostOutsideRing, StreamSamples uint64
	RingLimit                      int
	Throttling                     profile.Throttling
	// Counters is how many counters may each have ended below the SAV, with events
	// that no sample stands for: one for each thread on each CPU. It is 0 when unknown.
	Counters int
}

// Weight returns the number of events that one more sample would stand for.
func (s *Sampling) Weight() float64 {
	if s.Estimate.Samples > 0 {
		return s.Estimate.Value / float64(s.Estimate.Samples)
	}
	return float64(s.SAV) * max(s.Scale, 1)
}

// Origin says what made a table.
type Origin string

// The origins.
const (
	Recorded Origin = "a profile"
	Stat     Origin = "hwprof stat"
	// StatOutput is what hwprof printed, read back.
	StatOutput Origin = "hwprof's output"
	PerfStat   Origin = "perf stat"
	VTune      Origin = "VTune"
	Likwid     Origin = "likwid"
	Plain      Origin = "a table"
)

// A Table is a set of counts of one piece of work.
type Table struct {
	Counts []Count
	// Elapsed and CPUTime are in seconds, and 0 when unknown.
	Elapsed, CPUTime float64
	// Budget is nil unless the table is of a profile that has one.
	Budget *Budget
	// WholeCPUs is set where CPUTime includes the time that they were idle.
	WholeCPUs bool

	Origin  Origin
	CPU     string   // in perf's form, where the table names it
	Command []string // what was measured, where hwprof ran it
	// Target is what was measured instead, such as "process 12", and
	// TargetFlags are the flags that ask for it.
	Target      string
	TargetFlags []string
	// Runs is the number of runs that the counts are means of, or 0.
	Runs int
	// Passes is above 1 where the events were counted in separate runs.
	Passes int
	// ElapsedSpread is the standard error of Elapsed over the runs.
	ElapsedSpread float64
	// Printed holds the ratios that another tool printed beside its counts.
	Printed []Ratio
	// Findings tell which lines of another tool's table were left out or combined, and why.
	Findings []profile.Finding
}

// A Ratio is a figure that another tool derived, such as CPI.
type Ratio struct {
	Name  string
	Value float64
}

// Scopes splits the table into those of counts that cover the same part of the
// work, and so can be compared; the largest part comes first. The clocks run
// whatever the privilege level, and stand in each.
func (t *Table) Scopes() []*Table {
	return t.split(func(c Count) Scope { return c.Scope })
}

// ByRuns is like Scopes, but splits the counts only by the number of runs that they sum.
func (t *Table) ByRuns() []*Table {
	return t.split(func(c Count) Scope { return Scope{Runs: c.Scope.Runs} })
}

func (t *Table) split(scopeOf func(Count) Scope) []*Table {
	var clocks []Count
	var tables []*Table
	byScope := map[Scope]*Table{}
	for _, c := range t.Counts {
		if c.Unit == Nanoseconds {
			clocks = append(clocks, c)
			continue
		}
		scope := scopeOf(c)
		if byScope[scope] == nil {
			part := *t
			part.Counts = nil
			byScope[scope] = &part
			tables = append(tables, &part)
		}
		byScope[scope].Counts = append(byScope[scope].Counts, c)
	}
	if len(tables) <= 1 {
		return []*Table{t}
	}
	slices.SortStableFunc(tables, func(a, b *Table) int { return cmp.Compare(b.largestCounted(), a.largestCounted()) })
	for _, part := range tables {
		part.Counts = append(part.Counts, clocks...)
	}
	return tables
}

// largestCounted returns the largest count before it was scaled up.
func (t *Table) largestCounted() (largest float64) {
	for _, c := range t.Counts {
		largest = max(largest, c.Value*cmp.Or(c.Share, 1))
	}
	return largest
}

// Supported returns the names of the events that the table's machine had.
func (t *Table) Supported() (names []string) {
	for _, c := range t.Counts {
		if !c.Unsupported {
			names = append(names, c.Name)
		}
	}
	return names
}
