package sums

import (
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/object/binaries"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A sampleContext caches the address space and the labels of one attr, thread
// and CPU, so that most samples skip both lookups.
type sampleContext struct {
	generation uint64
	attr       int
	pid, tid   int32
	cpu        int32

	process *addrspace.Process
	space   *addrspace.Space
	thread  int32 // index into labelTable.threads
	data    recentData

	// plain says that every sample feeds the same one event, and has no memory operation or
	// time to label. A sample whose traits equal lastTraits then has lastLabels, with no lookup.
	plain      bool
	lastTraits sampleTraits
	lastLabels int32 // index into labelTable.sets, or noLabels
}

// sampleTraits is all that can differ between the labels of a plain context's samples.
type sampleTraits struct {
	period uint64
	mode   record.Mode
	exact  bool
	fault  binaries.Fault
}

func traitsOf(s *record.Sample, attr *event.Attr) sampleTraits {
	return sampleTraits{s.Period, s.Mode, s.Exact, faultOf(s, attr)}
}

const noLabels = -1

// A contextCache is direct-mapped. Entries of an earlier generation are stale.
type contextCache struct {
	entries    [256]sampleContext
	generation uint64
}

func (c *contextCache) invalidate() { c.generation++ }

func (c *Collector) contextOf(s *record.Sample) *sampleContext {
	ctx := &c.contexts.entries[uint8(int(s.TID)*37+int(s.CPU)*5+s.Attr)]
	hit := ctx.generation == c.contexts.generation &&
		ctx.attr == s.Attr && ctx.tid == s.TID && ctx.pid == s.PID && ctx.cpu == s.CPU
	if !hit {
		*ctx = c.newContext(s)
	}
	return ctx
}

func (c *Collector) newContext(s *record.Sample) sampleContext {
	thread := c.processes.Thread(s.PID, s.TID)
	if !c.plan.Attrs[s.Attr].Wait { // a wait is on no CPU
		c.processes.SawOn(thread, s.CPU)
	}
	names := threadLabels{process: thread.Process.Name, thread: thread.Name}
	if c.opts.PID {
		names.pid = s.PID
	}
	if c.opts.TID {
		names.tid = s.TID
	}
	events := c.eventsOf[s.Attr]
	return sampleContext{
		generation: c.contexts.generation, attr: s.Attr, pid: s.PID, tid: s.TID, cpu: s.CPU,
		process: thread.Process, space: &thread.Process.Space, thread: c.sums.labels.threads.index(names), lastLabels: noLabels,
		plain: c.plan.Attrs[s.Attr].Ops == record.OpNone && c.opts.Timeline == 0 &&
			len(events) == 1 && wants(&c.plan.Events[events[0]], &record.Operation{}),
	}
}
