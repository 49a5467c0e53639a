package profile

import (
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/sampler/record"
)

// A sampleContext is all that decides the tag of a plain sample: one that feeds one
// event, and has no operation or time to label.
type sampleContext struct {
	attr     int
	pid, tid int32
	cpu      int32
	mode     record.Mode
	period   uint64
}

// A shortcut spares the next sample of a context the search for its thread and tag.
type shortcut struct {
	sampleContext
	epoch uint64
	space *addrspace.Space
	tag   int32
}

func (b *Builder) addSample(s *record.Sample) {
	short := &b.shortcuts[uint(int(s.CPU)*5+s.Attr)%uint(len(b.shortcuts))]
	if short.epoch == b.epoch && short.attr == s.Attr && short.tid == s.TID && short.pid == s.PID &&
		short.cpu == s.CPU && short.mode == s.Mode && short.period == s.Period {
		b.sums.attrs[s.Attr].addSample(s)
		b.row(b.slotOf(s, s.IP, short.space, short.tag), short.tag).add(s.Period, 0)
		return
	}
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
	sum.addSample(s)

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
		tag := b.sums.rows.tagOf(&t)
		if slot == nil {
			slot = b.slotOf(s, op.IP, space, tag)
		}
		b.row(slot, tag).add(s.Period, op.Latency)
		if attr.Ops == record.OpNone && b.opts.Timeline == 0 && len(b.feeds[s.Attr]) == 1 {
			*short = shortcut{sampleContext{s.Attr, s.PID, s.TID, s.CPU, s.Mode, s.Period}, b.epoch, space, tag}
		}
	}
}

// slotOf finds a sample's stack. A new one gets its first row, with the tag.
func (b *Builder) slotOf(s *record.Sample, ip uint64, space *addrspace.Space, tag int32) *stackSlot {
	stack := b.callers.collect(s, &b.plan.Attrs[s.Attr], ip, space)
	slot := b.sums.known.slot(space.Version, stack)
	if slot.row == 0 {
		slot.row = 1 + b.sums.rows.find(b.sums.stacks.find(stack, space, &b.processes.Kernel), tag)
	}
	return slot
}

// row returns the row of a slot's stack and a tag.
func (b *Builder) row(slot *stackSlot, tag int32) *row {
	rows := &b.sums.rows
	if last := &rows.rows[slot.row-1]; last.tag != tag {
		slot.row = 1 + rows.find(last.stack, tag)
	}
	return &rows.rows[slot.row-1]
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
