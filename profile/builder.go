package profile

import (
	"sync"
	"time"

	"github.com/hwprof/hwprof/internal/collect/sums"
	"github.com/hwprof/hwprof/internal/object/binaries"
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
	// Labels selects labels beyond those that every sample has.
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
	collector *sums.Collector
	annotate  func(*Profile, binaries.Set)

	ownSymbols *symfile.Symbolizer // where the options have none
}

// NewBuilder returns a builder for the records of a plan's attrs.
func NewBuilder(plan *event.Plan, opts Options) *Builder {
	b := &Builder{plan: plan, opts: opts}
	symbols := (*symfile.Symbolizer)(opts.Symbols)
	if symbols == nil {
		symbols = symfile.New(symfile.Options{})
		b.ownSymbols = symbols
	}
	b.collector = sums.NewCollector(plan, sums.Options{
		Symbols: symbols, PID: opts.Labels.PID, TID: opts.Labels.TID, CPU: opts.Labels.CPU,
		Timeline: opts.Timeline, CPUWide: opts.CPUWide, Prefetch: opts.Prefetch,
	})
	return b
}

// Annotate has f called on each profile before Finish or Cut returns it, while
// the profiled files are still open. It is for the hwprof command's own passes:
// f takes a type that other modules cannot name.
func (b *Builder) Annotate(f func(*Profile, binaries.Set)) { b.annotate = f }

// Add takes the next record. Records come in time order.
func (b *Builder) Add(r record.Record) { b.collector.Add(r) }

// Running lists the processes that the records so far leave alive.
func (b *Builder) Running() []int { return b.collector.Running() }

// Finish returns the profile of the records added since the last Cut, and ends
// the builder's use. run describes the recording; Finish adds its events and findings.
func (b *Builder) Finish(run Run) *Profile {
	if b.ownSymbols != nil {
		defer b.ownSymbols.Close()
	}
	return b.assemble(b.collector.Finish(), run)
}

// Cut ends one profile of a recording that goes on. It returns at once, and the
// builder takes the next profile's records while the function, which may take
// long, makes this one. Run the functions in order: each releases the files that
// no later profile needs.
//
// What a thread has counted towards its next sample belongs to the profile that
// will have that sample, so the profiles add up to the count of the whole recording.
func (b *Builder) Cut(run Run) func() *Profile {
	summed := b.collector.Cut(run.CPUs)
	return sync.OnceValue(func() *Profile {
		defer summed.Release()
		return b.assemble(summed, run)
	})
}
