package sums

import (
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/collect/cachelines"
	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A resolvedSample is a sample with its call stack, and the address space that its process had
// when it was taken. It is valid until the next record.
type resolvedSample struct {
	Sample *record.Sample
	Attr   *event.Attr
	Space  *addrspace.Space
	// Op is what PEBS, IBS or SPE tells of the operation. For other samples it has only the IP.
	Op    record.Operation
	Stack unwind.Stack

	context *sampleContext
	contest cachelines.Contest
}

// resolve fills in r, and reports whether the sample counts for any event.
func (c *Collector) resolve(s *record.Sample, r *resolvedSample) bool {
	if !c.feedsEvents(s.Attr) {
		return false
	}
	attr, sum := &c.plan.Attrs[s.Attr], &c.sums.Attrs[s.Attr]
	if attr.FilterLater && !measuresMode(attr, s.Mode) {
		sum.Filtered += s.Period
		return false
	}
	r.Sample, r.Attr = s, attr
	r.Op = record.Operation{IP: s.IP}
	if attr.Ops != record.OpNone {
		var ok bool
		r.Op, ok = s.Operation(attr.Ops)
		if !ok {
			return false
		}
		sum.TwoLatencies = sum.TwoLatencies || s.InstructionLatency != 0
	}
	sum.addSamples(s, 1+s.Repeats)
	if s.Mode == record.ModeKernel && !attr.KernelToCaller {
		c.processes.AssumeKernel()
	}
	r.context = c.contextOf(s)
	r.Space = r.context.space
	if !r.context.plain && !c.anyEventWants(s.Attr, &r.Op) {
		return false // most IBS samples end here, and unwinding is the costly part
	}
	if attr.KernelToCaller {
		r.Stack = c.unwindToCaller(r)
		return true
	}
	r.Stack = c.unwinder.Unwind(s, r.Op.IP, attr.Kernel, r.Space)
	return true
}

func measuresMode(attr *event.Attr, mode record.Mode) bool {
	if mode == record.ModeUser {
		return attr.User
	}
	return attr.Kernel
}

func (c *Collector) anyEventWants(attr int, op *record.Operation) bool {
	for _, i := range c.eventsOf[attr] {
		if wants(&c.plan.Events[i], op) {
			return true
		}
	}
	return false
}

// wants reports whether an operation counts for an event.
func wants(e *event.Event, op *record.Operation) bool {
	return op.Outcome&e.Only == e.Only && (e.LatencyAbove == 0 || op.Latency > e.LatencyAbove)
}
