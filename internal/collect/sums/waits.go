package sums

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/internal/collect/waits"
	"github.com/hwprof/hwprof/sampler/record"
)

// WaitSum has the totals that the metadata of WAIT needs. Times are nanoseconds.
type WaitSum struct {
	waits.Totals
	// These are the times under [unattributed], by the leaf that names the cause.
	NoStack, Lost, Idle uint64
	// Cut is the time of the waits whose stack ends in [truncated].
	Cut uint64
}

// Frames of waits that stand for no code. They follow unwind's own markers.
const (
	unattributedMarker unwind.Marker = math.MaxUint8 - iota
	noStackMarker
	lostMarker
	idleMarker
)

var waitMarkerNames = map[unwind.Marker]string{
	unattributedMarker: schema.Unattributed, noStackMarker: schema.NoStack, lostMarker: schema.Lost, idleMarker: schema.IdleThreads,
}

var waitStateNames = [...]string{waits.Blocked: schema.WaitBlocked, waits.Preempted: schema.WaitPreempted}

// A waitSink passes the records of WAIT to a pairer, and makes rows of the waits that it finds.
type waitSink struct {
	*Collector
	attr   int
	pairer *waits.Pairer
	// WAIT has its own unwinder, so that its short stack copies stay out of the other events' unwind.Report.
	unwinder unwind.Unwinder
	frames   unwind.FrameFinder
}

// newWaitSink returns nil for a plan without WAIT.
func newWaitSink(c *Collector) *waitSink {
	attr := c.plan.WaitAttr()
	if attr < 0 {
		return nil
	}
	b := &waitSink{Collector: c, attr: attr}
	b.pairer = waits.NewPairer(b)
	return b
}

// take sees each record before the collector does, and reports whether it was one of WAIT's samples.
func (b *waitSink) take(r record.Record) bool {
	switch r := r.(type) {
	case *record.Sample:
		if r.Attr == b.attr {
			stack, space := b.stackOf(r)
			b.pairer.AddSample(r, stack, space)
			return true
		}
	case *record.Sleeper:
		b.frames.SetFP(&b.unwinder, &r.Sample, b.contextOf(&r.Sample).space)
		stack, space := b.stackOf(&r.Sample)
		b.pairer.AddSleeper(r, stack, space)
	case *record.Switch:
		if r.Attr == b.attr {
			b.pairer.Add(r)
		}
	default:
		b.pairer.Add(r)
	}
	return false
}

// stackOf returns an empty stack for a sample that says nothing of the user's code.
func (b *waitSink) stackOf(s *record.Sample) (unwind.Stack, *addrspace.Space) {
	withKernel := b.plan.Attrs[b.attr].Kernel
	if withKernel {
		b.processes.AssumeKernel()
	}
	if s.IP == 0 || s.Mode == record.ModeKernel && !withKernel && b.execs[s.PID] {
		return unwind.Stack{}, nil
	}
	space := b.contextOf(s).space
	stack := b.unwinder.Unwind(s, s.IP, withKernel, space)
	if !withKernel && stack.Frame(0).InKernel {
		return unwind.Stack{}, nil
	}
	return stack, space
}

// Row implements waits.Sink.
func (b *waitSink) Row(w *waits.Wait, at uint64) (row waits.Row, until uint64) {
	s := b.sums
	context := b.contextOf(&record.Sample{Attr: b.attr, PID: w.PID, TID: w.TID, CPU: w.CPU})
	labels := labelSet{event: b.eventsOf[b.attr][0], attr: int32(b.attr), thread: context.thread, wait: w.State}
	if b.opts.CPU {
		labels.cpu = w.CPU
	}
	until = math.MaxUint64
	if step := uint64(b.opts.Timeline); step > 0 {
		b.noteStart(at)
		labels.step = (at - min(at, b.start)) / step
		until = b.start + (labels.step+1)*step
	}
	if w.Stack.Len() > 0 {
		return waits.Row(b.rowOf(w.Stack.Hash(w.Space.Version), w.Stack, w.Space, s.labels.index(&labels))), until
	}
	cause := noStackMarker
	if w.Lost {
		cause = lostMarker
	}
	return waits.Row(s.rows.find(s.stacks.unattributed(cause, ""), s.labels.index(&labels))), until
}

// IdleRow implements waits.Sink. The new row has the old one's frames, between the leaf [idle threads] and the root [unattributed].
func (b *waitSink) IdleRow(row waits.Row) waits.Row {
	s := b.sums
	busy := s.rows.rows[row]
	frames := s.stacks.stacks.values[busy.stack]
	if s.stacks.cause(busy.stack) != unwind.NoMarker {
		frames = ""
	}
	return waits.Row(s.rows.find(s.stacks.unattributed(idleMarker, frames), busy.labels))
}

// Add implements waits.Sink.
func (b *waitSink) Add(row waits.Row, amount waits.Amount) {
	to := &b.sums.rows.rows[row]
	to.samples += amount.Waits
	to.period += amount.Nanoseconds
}

// close adds the waits that are still going on, and sums up.
func (b *waitSink) close() {
	s := b.sums
	s.Waits.Totals = b.pairer.Close(s.Status.Time)
	b.unwinder.TakeReport()
	for i := range s.rows.rows {
		row := &s.rows.rows[i]
		if int(s.labels.sets.values[row.labels].attr) != b.attr {
			continue
		}
		switch s.stacks.cause(row.stack) {
		case noStackMarker:
			s.Waits.NoStack += row.period
		case lostMarker:
			s.Waits.Lost += row.period
		case idleMarker:
			s.Waits.Idle += row.period
		default:
			if s.stacks.marker(row.stack, s.stacks.depth(row.stack)-1) == unwind.Truncated {
				s.Waits.Cut += row.period
			}
			continue
		}
		row.samples = 0
	}
}

// weigh returns how many samples a row is worth. Waits count by their length, as if a clock had sampled them.
func (s *Sums) weigh(row sampleRow) uint64 {
	switch {
	case !s.plan.Attrs[s.labels.sets.values[row.labels].attr].Wait:
		return row.samples
	case s.stacks.cause(row.stack) != unwind.NoMarker:
		return 0
	}
	return row.period / uint64(time.Millisecond)
}

// unattributed returns the number of the stack that has a cause as its leaf, then some packed frames, and [unattributed].
func (t *stackTable) unattributed(cause unwind.Marker, frames string) int32 {
	pack := func(packed []byte, marker unwind.Marker) []byte {
		return binary.LittleEndian.AppendUint32(packed, uint32(t.locations.index(location{region: noRegion, marker: marker})))
	}
	t.packed = pack(append(pack(t.packed[:0], cause), frames...), unattributedMarker)
	return t.stacks.index(string(t.packed))
}

// cause returns the leaf of a stack under [unattributed], and NoMarker for any other.
func (t *stackTable) cause(stack int32) unwind.Marker {
	if t.marker(stack, t.depth(stack)-1) != unattributedMarker {
		return unwind.NoMarker
	}
	return t.marker(stack, 0)
}

func (t *stackTable) marker(stack int32, frame int) unwind.Marker {
	return t.locations.values[t.frame(stack, frame)].marker
}
