package profile

import (
	"cmp"
	"math/bits"
	"sync"
	"time"

	"github.com/hwprof/hwprof/internal/addrspace"
	"github.com/hwprof/hwprof/internal/symfile"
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

func (b *Builder) addSample(s *record.Sample) {
	if s.Attr < 0 || s.Attr >= len(b.feeds) || len(b.feeds[s.Attr]) == 0 {
		return
	}
	attr, sum := &b.plan.Attrs[s.Attr], &b.sums.attrs[s.Attr]
	if attr.FilterLater && (s.Mode == record.ModeUser && !attr.User || s.Mode != record.ModeUser && !attr.Kernel) {
		sum.filtered += s.Period
		return
	}
	op := record.Operation{IP: s.IP}
	if attr.Ops != record.OpNone {
		var ok bool
		if op, ok = s.Operation(attr.Ops); !ok {
			return
		}
	}
	sum.samples++
	sum.period += s.Period
	if s.Exact {
		sum.exact++
	}

	if len(b.processes.Kernel.Code) == 0 && (attr.Kernel || s.Mode == record.ModeKernel) {
		// No record describes the kernel: it has the upper half of the addresses.
		b.processes.Apply(&record.Mmap{PID: -1, Kernel: true, Executable: true, Path: "[kernel.kallsyms]", Start: 1 << 63, Len: 1<<63 - 1})
	}
	thread := b.threadOf(s)
	var slot *stackSlot
	for _, i := range b.feeds[s.Attr] {
		e := &b.plan.Events[i]
		if op.Outcome&e.Only != e.Only || e.LatencyAbove != 0 && op.Latency <= e.LatencyAbove {
			continue
		}
		space := &thread.Process.Space
		t := tag{event: i, attr: int32(s.Attr), thread: int32(thread.Note - 1), period: s.Period}
		b.addLabels(&t, s, &op, space)
		rows := &b.sums.rows
		tag := rows.tagOf(&t)
		if slot == nil {
			stack := b.callers.collect(s, attr, op.IP, space)
			if slot = b.sums.known.slot(space.Version, stack); slot.row == 0 {
				slot.row = 1 + rows.find(b.sums.stacks.find(stack, space, &b.processes.Kernel), tag)
			}
		}
		if last := &rows.rows[slot.row-1]; last.tag != tag {
			slot.row = 1 + rows.find(last.stack, tag)
		}
		rows.rows[slot.row-1].add(s.Period, op.Latency)
	}
}

// threadOf finds a sample's thread, whose Note is then 1 + its index in the row table.
func (b *Builder) threadOf(s *record.Sample) *addrspace.Thread {
	thread := b.thread
	if thread == nil || thread.TID != s.TID || thread.Process.PID != s.PID {
		thread = b.processes.Thread(s.PID, s.TID)
		b.thread = thread
	}
	if thread.Note == 0 {
		names := threadLabels{process: thread.Process.Name, thread: thread.Name}
		if b.opts.Labels.PID {
			names.pid = s.PID
		}
		if b.opts.Labels.TID {
			names.tid = s.TID
		}
		thread.Note = uint64(b.sums.rows.threads.index(names)) + 1
	}
	if cpu := uint64(1) << (s.CPU & 63); thread.CPUs&cpu == 0 {
		thread.CPUs |= cpu
		b.cpus |= cpu
		b.sums.threadCPUs++
	}
	return thread
}

func (b *Builder) addLabels(t *tag, s *record.Sample, op *record.Operation, space *addrspace.Space) {
	if s.Period != b.plan.Attrs[s.Attr].Period {
		t.period = roundTo(s.Period, 1)
	}
	if b.opts.Labels.CPU {
		t.cpu = s.CPU
	}
	if b.opts.Timeline > 0 {
		if b.origin == 0 {
			b.origin = s.Time
		}
		t.step = (s.Time - min(s.Time, b.origin)) / uint64(b.opts.Timeline)
	}
	if op.Outcome&record.Timed != 0 {
		t.latency = roundTo(op.Latency, 3)
	}
	if op.Source != "" {
		t.source = b.sums.rows.words.index(op.Source)
	}
	if op.Addr != 0 {
		t.data = b.sums.rows.words.index(dataName(space, op.Addr))
	}
}

// roundTo rounds n to some significant digits, which bounds the distinct values of a label.
func roundTo(n uint64, digits int) uint64 {
	limit, unit := uint64(1), uint64(1)
	for range digits {
		limit *= 10
	}
	for n/unit >= limit {
		unit *= 10
	}
	return (n/unit + n%unit*2/unit) * unit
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
