package profile

import (
	"cmp"
	"math/bits"
	"sync"
	"time"

	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
	"github.com/hwprof/hwprof/symbolize"
)

// Options configure a Builder.
type Options struct {
	// Symbols names the addresses. It must stay open until the profile is
	// finished. Without one, the builder looks for files by their paths.
	Symbols *symbolize.Symbolizer
	// Labels are added to the samples' usual ones.
	Labels Labels
	// Timeline is the step of the time label, in whole milliseconds; 0 for none.
	Timeline time.Duration
	// CPUWide says that the events belong to CPUs, not to threads.
	CPUWide bool
	// Prefetch reads a file's debug information as soon as a sample hits it.
	Prefetch bool
}

// Labels selects optional labels. Each one multiplies the distinct samples.
type Labels struct{ PID, TID, CPU, Run bool }

// A Builder sums records into a profile. Its memory follows the number of
// distinct stacks and labels, not the number of samples.
type Builder struct {
	plan      *event.Plan
	opts      Options
	feeds     [][]int32 // for each attr, the events that it feeds
	processes *addrspace.Table
	callers   callStacks
	thread    *addrspace.Thread // that of the last sample
	origin    uint64            // the time of the first record
	cpus      uint64            // marks those that have had samples
	sums      *sums
	shortcuts [256]shortcut
	epoch     uint64 // voids the shortcuts when processes or sums change

	ownSymbols *symfile.Symbolizer // where the options have none
}

// sums is everything that was added since the last cut.
type sums struct {
	known       stackCache
	stacks      stackTable
	rows        rowTable
	attrs       []attrSum
	threadCPUs  uint64 // the pairs of thread and CPU that have samples
	lostRecords uint64 // of no known attr
}

// An attrSum is what the records say of one attr.
type attrSum struct {
	samples, exact  uint64
	period          uint64 // Σ over samples
	filtered        uint64 // Σ period of the samples dropped for their privilege level
	lost, throttled uint64
	count           *record.Count
}

// NewBuilder returns a builder for the records of a plan's attrs.
func NewBuilder(plan *event.Plan, opts Options) *Builder {
	b := &Builder{plan: plan, opts: opts, feeds: make([][]int32, len(plan.Attrs))}
	if opts.Symbols == nil {
		b.ownSymbols = symfile.New(symfile.Options{})
	}
	b.processes = addrspace.NewTable(cmp.Or((*symfile.Symbolizer)(opts.Symbols), b.ownSymbols))
	for i, e := range plan.Events {
		for _, attr := range e.Attrs {
			b.feeds[attr] = append(b.feeds[attr], int32(i))
		}
	}
	b.reset()
	return b
}

func (b *Builder) reset() {
	b.epoch++
	b.sums = &sums{attrs: make([]attrSum, len(b.plan.Attrs)), rows: newRowTable(len(b.plan.Events))}
	b.sums.stacks.prefetch = b.opts.Prefetch
}

// Add takes the next record. Records come in time order.
func (b *Builder) Add(r record.Record) {
	switch r := r.(type) {
	case *record.Sample:
		b.addSample(r)
	case *record.Lost:
		if r.Attr >= 0 && r.Attr < len(b.feeds) && len(b.feeds[r.Attr]) > 0 {
			b.sums.attrs[r.Attr].lost += r.Records
		} else {
			b.sums.lostRecords += r.Records
		}
	case *record.Throttle:
		if !r.Resumed && r.Attr >= 0 && r.Attr < len(b.feeds) {
			b.sums.attrs[r.Attr].throttled++
		}
	case *record.Count:
		b.sums.attrs[r.Attr].addCount(r)
	default:
		if comm, ok := r.(*record.Comm); ok && b.origin == 0 {
			b.origin = comm.Time
		}
		b.processes.Apply(r)
		b.thread = nil
		b.epoch++
	}
}

func (a *attrSum) addSample(s *record.Sample) {
	a.samples++
	a.period += s.Period
	if s.Exact {
		a.exact++
	}
}

func (a *attrSum) addCount(c *record.Count) {
	if a.count == nil {
		a.count = &record.Count{LostKnown: c.LostKnown}
	}
	a.count.Value += c.Value
	a.count.Running += c.Running
	a.count.Wanted += c.Wanted
	a.count.Lost += c.Lost
	a.count.Pending = c.Pending
}

// Running lists the processes that the records so far leave alive.
func (b *Builder) Running() []int { return b.processes.Running() }

// Finish returns the profile of the records added since the last Cut, and ends
// the builder's use. run describes the recording; Finish adds its events and findings.
func (b *Builder) Finish(run Run) *Profile {
	if b.ownSymbols != nil {
		defer b.ownSymbols.Close()
	}
	return b.cut(run, false)()
}

// Cut ends one profile of a recording that goes on. It returns at once, and the
// builder takes the next profile's records while the function, which may take
// long, makes this one. Run the functions in order: each releases the files that
// no later profile needs.
//
// What a thread has counted towards its next sample belongs to the profile that
// will have that sample, so the profiles add up to the count of the whole recording.
func (b *Builder) Cut(run Run) func() *Profile { return b.cut(run, true) }

func (b *Builder) cut(run Run, goesOn bool) func() *Profile {
	census := b.processes.TakeCensus()
	a := &assembly{plan: b.plan, opts: b.opts, sums: b.sums, dropped: census.Dropped}
	run.Threads, run.CPUs = census.Threads, max(run.CPUs, bits.OnesCount64(b.cpus))
	a.remainders = max(b.sums.threadCPUs, uint64(census.Threads))
	counters := uint64(census.Alive * max(run.CPUs, 1))
	if b.opts.CPUWide {
		a.remainders, counters, run.Threads = uint64(run.CPUs), uint64(run.CPUs), 1
	}
	a.stackFindings = b.callers.takeFindings(run)
	b.reset()
	for i := range a.attrs {
		if goesOn && a.attrs[i].count != nil {
			b.sums.attrs[i].addCount(a.attrs[i].holdBack(&b.plan.Attrs[i], counters))
		}
	}
	var unused []*symfile.File
	if goesOn {
		unused = b.processes.TakeUnused()
		b.callers.unwinder.Forget(unused)
	}
	return sync.OnceValue(func() *Profile {
		p := a.profile(run)
		for _, file := range unused {
			file.Release()
		}
		return p
	})
}
