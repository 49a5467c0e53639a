package sampler

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/input/spe"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// speRest takes the place of trackingRest, because each drain stops SPE for a moment.
const speRest = 20 * time.Millisecond

// usualAuxSize holds 65,536 records. Rings are larger only for their copies of the stack.
const usualAuxSize = 4 << 20

// A speSource reads Arm's SPE, which writes to an AUX area beside a ring. That
// ring gets PERF_RECORD_SWITCH, which tells the thread of each SPE record.
type speSource struct {
	session *Session
	attr    int
	trace   *spe.Trace
	buffers map[int]*auxBuffer // by CPU
	size    int                // of each AUX area

	mu      sync.Mutex // Pause and Resume may come during a collect
	running bool
}

// An auxBuffer is one CPU's ring with its AUX area.
type auxBuffer struct {
	*mergeInput
	area    []byte
	eventFD int // of the event that the ring was mapped from
}

func isSPE(a event.Attr) bool { return a.Ops == record.OpSPE }

// newSPESource returns nil for a plan without SPE.
func newSPESource(s *Session) *speSource {
	attr := slices.IndexFunc(s.plan.Attrs, isSPE)
	if attr < 0 {
		return nil
	}
	return &speSource{session: s, attr: attr, buffers: map[int]*auxBuffer{}, running: !s.cfg.Paused}
}

// mapBuffers maps each CPU's buffer from an event on our own process, as mapRing does.
func (p *speSource) mapBuffers(size int) error {
	s, a := p.session, &p.session.plan.Attrs[p.attr]
	if s.cfg.RingSize == 0 {
		size = min(size, usualAuxSize)
	}
	p.size = max(size, 2*os.Getpagesize())
	for _, cpu := range s.measuredCPUs() {
		if a.CPUs != nil && !slices.Contains(a.CPUs, cpu) {
			continue
		}
		attr := s.features.eventAttr(&s.cfg, a)
		fd, err := s.kernel.Open(&attr, os.Getpid(), cpu, -1, 0)
		if err != nil {
			return s.explain(err, a, eventTarget{})
		}
		if err := p.mapBuffer(fd, cpu, true); err != nil {
			return err
		}
	}
	if s.cfg.cpuWide() {
		// The kernel allows no other SPE event beside a CPU-wide one, so connect maps the buffer from
		// that event itself. Mapping these only showed which size the limit on locked memory allows.
		p.unmapBuffers()
	}
	return nil
}

// mapBuffer maps a ring and an AUX area from an SPE event. With owned, the descriptor is closed along with them.
func (p *speSource) mapBuffer(fd, cpu int, owned bool) error {
	s := p.session
	ringSize := min(p.size, maxTrackingRing)
	memory, err := s.kernel.Map(fd, os.Getpagesize()+ringSize)
	if err != nil {
		if owned {
			_ = s.kernel.Close(fd)
		}
		return mappingError(err)
	}
	b := &auxBuffer{mergeInput: s.merger.add(newRing(fd, cpu, memory)), eventFD: fd}
	if !owned {
		b.fd = -1
	}
	p.buffers[cpu] = b
	if err := p.readClock(b.meta); err != nil {
		return err
	}
	b.meta.Aux_offset, b.meta.Aux_size = uint64(len(memory)), uint64(p.size)
	if b.area, err = s.kernel.MapAux(fd, len(memory), p.size); err != nil {
		return mappingError(err)
	}
	return nil
}

// readClock makes the trace, with the conversion of timestamps in the first perf_event_mmap_page.
// That needs no seqlock: the kernel updates the page only when its event runs, which has not happened.
func (p *speSource) readClock(page *unix.PerfEventMmapPage) error {
	const hasTimeZero, isShort = 1 << 4, 1 << 5 // cap_user_time_zero and cap_user_time_short
	switch {
	case p.trace != nil:
		return nil
	case page.Capabilities&hasTimeZero == 0:
		return errors.New("the kernel does not say how SPE's timestamps relate to its own clock, as on a CPU with a timer erratum, " +
			"so no sample could be given to its thread; use L1_MISS or another event without p")
	}
	s := p.session
	s.clock.setToPerfClock(page)
	timer := spe.Clock{Shift: uint64(page.Time_shift), Mult: uint64(page.Time_mult), Zero: page.Time_zero}
	if page.Capabilities&isShort != 0 {
		timer.Cycles, timer.Mask = page.Time_cycles, page.Time_mask
	}
	p.trace = spe.NewTrace(spe.Config{Attr: p.attr, Period: s.plan.Attrs[p.attr].Period, CPU: s.cfg.Machine.CPU, Clock: timer})
	return nil
}

func (p *speSource) unmapBuffers() {
	s := p.session
	for _, b := range p.buffers {
		if b.area != nil {
			_ = s.kernel.Unmap(b.area)
		}
		_ = s.kernel.Unmap(b.memory)
		_ = s.kernel.Close(b.fd)
		s.merger.inputs = slices.DeleteFunc(s.merger.inputs, func(in *mergeInput) bool { return in == b.mergeInput })
	}
	clear(p.buffers)
}

// connect sends the records of an SPE event to its CPU's buffer.
func (p *speSource) connect(fd, cpu int) error {
	s := p.session
	if b := p.buffers[cpu]; b != nil {
		return s.redirect(fd, p.attr, b.mergeInput)
	}
	id, err := s.kernel.ID(fd)
	if err != nil {
		return fmt.Errorf("cannot connect an event to its ring: %w", err)
	}
	s.merger.decoder.AddID(id, p.attr)
	return p.mapBuffer(fd, cpu, false)
}

// pollFDs wake us when a buffer is half full.
func (p *speSource) pollFDs() (fds []unix.PollFd) {
	for _, b := range p.buffers {
		fds = append(fds, unix.PollFd{Fd: int32(b.eventFD), Events: unix.POLLIN})
	}
	return fds
}

// setRunning says whether the events are meant to be on. It does nothing without SPE.
func (p *speSource) setRunning(running bool) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.running = running
	}
}

// collect moves all that the hardware has written into the trace.
//
// The driver moves aux_head only when half the buffer is full or the event stops. Records would
// then come long after the mappings of their time had gone, so each event is disabled for a
// moment. Starting it again also revives one that the kernel disabled for a full buffer.
func (p *speSource) collect() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.session
	for _, d := range s.descriptors {
		if d.attr != p.attr {
			continue
		}
		b := p.buffers[d.cpu]
		p.take(b) // makes room, or the kernel would disable the event again at once
		if !p.running {
			continue
		}
		err := errors.Join(s.kernel.Ioctl(d.fd, unix.PERF_EVENT_IOC_DISABLE, 0), s.kernel.Ioctl(d.fd, unix.PERF_EVENT_IOC_ENABLE, 0))
		if err != nil {
			return fmt.Errorf("cannot read SPE's buffer: %w", err)
		}
		p.take(b)
	}
	return nil
}

// take copies an AUX area's unread part, and gives it back to the kernel. The atomics work as in a ring.
func (p *speSource) take(b *auxBuffer) {
	head, tail := atomic.LoadUint64(&b.meta.Aux_head), b.meta.Aux_tail
	if head == tail {
		return
	}
	size, start := min(head-tail, uint64(len(b.area))), tail%uint64(len(b.area))
	first := b.area[start:min(start+size, uint64(len(b.area)))]
	piece := slices.Concat(first, b.area[:size-uint64(len(first))])
	atomic.StoreUint64(&b.meta.Aux_tail, head)
	p.trace.Append(int32(b.cpu), -1, bytes.NewReader(piece))
}

// yieldBefore yields the samples that are older than a time.
func (p *speSource) yieldBefore(time uint64, yield func(r record.Record, cpu int)) {
	p.trace.YieldBefore(time, func(s *record.Sample) { yield(s, int(s.CPU)) })
}

// yieldUpTo yields the samples that are older than one of the kernel's records, and then shows the trace that record.
func (p *speSource) yieldUpTo(raw []byte, yield func(r record.Record, cpu int)) {
	decoder := p.session.merger.decoder
	p.yieldBefore(decoder.Time(raw), yield)
	p.trace.Observe(raw, decoder)
}

// yieldRest ends a drain. It yields the samples that are older than every record still in a ring.
func (p *speSource) yieldRest(yield func(r record.Record, cpu int)) {
	m, oldest := &p.session.merger, uint64(spe.EndOfTime)
	for _, in := range m.inputs {
		if !in.empty() {
			oldest = min(oldest, m.decoder.Time(in.recordAt(in.tail)))
		}
	}
	p.yieldBefore(oldest, yield)
}
