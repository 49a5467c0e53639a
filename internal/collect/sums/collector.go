// Package sums is the recorder's hot loop. A Collector resolves each sample to
// its thread, operation and call stack, and adds it to the row for that stack
// and its labels. Finish, or Cut for each interval of --every, hands over the Sums.
// Assemble then turns them into pprof's structs.
package sums

import (
	"time"

	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/collect/cachelines"
	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// Options configure a Collector.
type Options struct {
	Symbols *symfile.Symbolizer
	// PID, TID and CPU turn those labels on.
	PID, TID, CPU bool
	// Timeline is the step of the time label; 0 for none.
	Timeline time.Duration
	// CPUWide says that the events belong to CPUs, not to threads.
	CPUWide bool
	// Prefetch reads a file's debug information as soon as a sample hits it.
	Prefetch bool
}

// A Collector sums records. Its memory follows the number of distinct stacks
// and labels, not the number of samples.
type Collector struct {
	plan     *event.Plan
	opts     Options
	eventsOf [][]int32 // for each attr, the events that it feeds

	processes *addrspace.Table
	unwinder  unwind.Unwinder
	repeats   repeatTable
	contexts  contextCache
	execs     execs
	throttles throttleTracker
	waits     *waitSink      // nil without WAIT
	start     uint64         // the time of the first record, from which the time label counts
	resolved  resolvedSample // reused for each sample
	sums      *Sums
}

// Sums is everything that was added between two cuts.
type Sums struct {
	Attrs []AttrSum // by index into the plan's attrs
	// LostRecords counts the dropped records that belong to no known attr.
	LostRecords uint64
	Census      addrspace.Census
	Waits       WaitSum
	// DataAddresses says that some samples had a data address, or the registers that give one.
	DataAddresses bool
	Status        record.Status // zero unless the source is live

	plan       *event.Plan
	opts       Options
	stackCache stackCache
	stacks     stackTable
	labels     labelTable
	rows       rowTable
	lines      cachelines.Table
	shared     []cachelines.Part // what Assemble makes of lines
	unwinding  unwind.Report
	unused     []*symfile.File // files that no later sums need
}

// NewCollector returns a collector for the records of a plan's attrs.
func NewCollector(plan *event.Plan, opts Options) *Collector {
	c := &Collector{
		plan: plan, opts: opts, eventsOf: make([][]int32, len(plan.Attrs)),
		processes: addrspace.NewTable(opts.Symbols), execs: execs{},
	}
	for i, e := range plan.Events {
		for _, attr := range e.Attrs {
			c.eventsOf[attr] = append(c.eventsOf[attr], int32(i))
		}
	}
	c.waits = newWaitSink(c)
	c.reset()
	return c
}

func (c *Collector) reset() {
	c.contexts.invalidate()
	c.sums = &Sums{
		plan: c.plan, opts: c.opts, Attrs: make([]AttrSum, len(c.plan.Attrs)),
		stacks: stackTable{prefetch: c.opts.Prefetch}, labels: newLabelTable(len(c.plan.Events)),
	}
}

// Add takes the next record. Records come in time order.
func (c *Collector) Add(r record.Record) {
	if c.waits != nil && c.waits.take(r) {
		return
	}
	switch r := r.(type) {
	case *record.Sample:
		c.addSample(r)
	case *record.Lost:
		c.addLost(r)
	case *record.AuxLoss:
		if c.feedsEvents(r.Attr) {
			c.sums.Attrs[r.Attr].addAuxLoss(r)
		}
	case *record.Throttle:
		c.addThrottle(r)
	case *record.Switch:
		c.noteSwitch(r)
	case *record.Status:
		c.sums.Status = *r
	case *record.Count:
		c.sums.Attrs[r.Attr].addCount(r)
	case *record.Comm:
		c.noteStart(r.Time)
		c.changeProcesses(r)
	case *record.Exit:
		c.endStopsOf(r)
		c.changeProcesses(r)
	case *record.Mmap, *record.Fork:
		c.changeProcesses(r)
	}
}

func (c *Collector) addSample(s *record.Sample) {
	if c.feedsEvents(s.Attr) && c.plan.Attrs[s.Attr].Ops == record.OpSPE {
		c.sumRepeating(s)
		return
	}
	summed := c.sumKnownChain(s)
	if !summed && c.resolve(s, &c.resolved) {
		c.sum(&c.resolved)
	}
}

func (c *Collector) changeProcesses(r record.Record) {
	c.processes.Apply(r)
	c.execs.apply(r)
	c.contexts.invalidate()
}

func (c *Collector) noteStart(time uint64) {
	if c.start == 0 {
		c.start = time
	}
}

// feedsEvents reports whether a record's attr is in the plan and feeds an event.
func (c *Collector) feedsEvents(attr int) bool {
	return uint(attr) < uint(len(c.eventsOf)) && len(c.eventsOf[attr]) > 0
}

func (c *Collector) addLost(r *record.Lost) {
	if c.feedsEvents(r.Attr) {
		c.sums.Attrs[r.Attr].addLost(r)
	} else {
		c.sums.LostRecords += r.Records
	}
}

// Running lists the processes that the records so far leave alive.
func (c *Collector) Running() []int { return c.processes.Running() }

// Finish returns the sums since the last Cut, at the end of a recording.
func (c *Collector) Finish() *Sums {
	c.endAllStops()
	if c.waits != nil {
		c.waits.close()
	}
	s := c.sums
	c.repeats.flush(&s.rows)
	s.rows.flush()
	s.Census, s.unwinding = c.processes.TakeCensus(), c.unwinder.TakeReport()
	s.stackCache = stackCache{}
	c.reset()
	return s
}

// Cut returns the sums since the last Cut, in a recording that goes on. cpus is the
// number of CPUs that the target has run on, or 0 to go by the samples' CPUs.
// The caller must Release each cut's sums, in order.
func (c *Collector) Cut(cpus int) *Sums {
	s := c.Finish()
	counters := max(cpus, s.Census.CPUs, 1)
	if !c.opts.CPUWide {
		counters *= s.Census.Alive
	}
	for i := range s.Attrs {
		if sum := &s.Attrs[i]; sum.Count != nil {
			c.sums.Attrs[i].addCount(sum.carryOver(&c.plan.Attrs[i], uint64(counters)))
		}
	}
	s.unused = c.processes.TakeUnused()
	c.unwinder.Forget(s.unused)
	if c.waits != nil {
		c.waits.unwinder.Forget(s.unused)
	}
	return s
}

// Release closes the files that no later sums need.
func (s *Sums) Release() {
	for _, file := range s.unused {
		file.Release()
	}
	s.unused = nil
}
