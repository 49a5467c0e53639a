package fakekernel

import (
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/record"
)

// A Kernel is a perfsys.Kernel that runs a scripted program on scripted
// hardware. The whole program runs at once, when the sampler first waits for
// it or stops it; the command that the sampler really starts is not measured.
type Kernel struct {
	CPU      CPU
	Paranoid int  // kernel.perf_event_paranoid
	Root     bool // the caller has CAP_PERFMON, and otherwise no capability
	Program  Program

	// MaxSampleRate is kernel.perf_event_max_sample_rate. An event that takes its share of that within
	// one tick, a millisecond, is stopped until the next. With 0 nothing is throttled.
	MaxSampleRate uint64
	// SampleCost is how long the interrupt of each sample keeps the program waiting.
	SampleCost time.Duration
	// ThrottlesGroups stops an event's whole group with it, and logs that for the leader alone, as from Linux 6.16.
	ThrottlesGroups bool

	mu     sync.Mutex
	events []*perfEvent
	ran    bool
	now    uint64 // nanoseconds
	ticks  uint64 // how many the timer has had
}

// firstFD lies beyond the test's real descriptors.
const firstFD = 1 << 24

type perfEvent struct {
	attr     unix.PerfEventAttr
	id       uint64
	pid, cpu int
	leader   *perfEvent
	core     *PMU   // nil for software and IBS
	code     uint64 // what its counter is programmed with
	ibs      bool
	period   uint64 // as the hardware has it

	enabled, closed bool
	ring            []byte   // its own or the one that it was sent to
	aux             *auxArea // that ring's

	interrupts uint64 // in this tick
	throttled  bool

	count, enabledFor, ranFor, lost uint64
}

// Open accepts or refuses an attr.
func (k *Kernel) Open(attr *unix.PerfEventAttr, pid, cpu, group, _ int) (int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	e := &perfEvent{attr: *attr, id: uint64(1000 + len(k.events)), pid: pid, cpu: cpu, period: attr.Sample}
	e.enabled = !e.has(unix.PerfBitDisabled) || e.has(unix.PerfBitEnableOnExec)
	if e.has(unix.PerfBitFreq) {
		e.period = uint64(time.Second) / max(attr.Sample, 1)
	}
	e.leader = e
	if group != -1 {
		e.leader = k.event(group)
	}
	if e.leader == nil {
		return -1, unix.EBADF
	}
	if err := k.accept(e); err != nil {
		return -1, err
	}
	k.events = append(k.events, e)
	return firstFD + len(k.events) - 1, nil
}

func (k *Kernel) event(fd int) *perfEvent {
	if i := fd - firstFD; i >= 0 && i < len(k.events) && !k.events[i].closed {
		return k.events[i]
	}
	return nil
}

// with calls use with the event behind a descriptor.
func (k *Kernel) with(fd int, use func(*perfEvent) error) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	e := k.event(fd)
	if e == nil {
		return unix.EBADF
	}
	return use(e)
}

// Map gives an event a ring of 1 + 2ⁿ pages.
func (k *Kernel) Map(fd, size int) (memory []byte, err error) {
	err = k.with(fd, func(e *perfEvent) error {
		data := size - os.Getpagesize()
		if data <= 0 || data&(data-1) != 0 || e.cpu == -1 && e.has(unix.PerfBitInherit) {
			return unix.EINVAL
		}
		e.ring = make([]byte, size)
		memory = e.ring
		meta := (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0]))
		meta.Data_offset, meta.Data_size = uint64(size-data), uint64(data)
		if k.CPU.Arm {
			k.publishClock(meta)
		}
		return nil
	})
	return memory, err
}

// Unmap leaves the ring to the garbage collector.
func (k *Kernel) Unmap([]byte) error { return nil }

// Ioctl starts, stops or redirects an event.
func (k *Kernel) Ioctl(fd int, request uint, arg int) error {
	return k.with(fd, func(e *perfEvent) error {
		switch request {
		case unix.PERF_EVENT_IOC_ENABLE:
			e.enabled = true
		case unix.PERF_EVENT_IOC_DISABLE:
			k.run()
			e.enabled = false
		case unix.PERF_EVENT_IOC_SET_OUTPUT: // perf_event_set_output
			to := k.event(arg)
			if to == nil || to == e || to.ring == nil || to.cpu != e.cpu || to.attr.Clockid != e.attr.Clockid {
				return unix.EINVAL
			}
			e.ring, e.aux = to.ring, to.aux
		default:
			return unix.ENOTTY
		}
		return nil
	})
}

// ID returns the id that an event's records carry.
func (k *Kernel) ID(fd int) (id uint64, err error) {
	err = k.with(fd, func(e *perfEvent) error {
		id = e.id
		return nil
	})
	return id, err
}

// Read gives an event's count in its read format.
func (k *Kernel) Read(fd int, buf []byte) (n int, err error) {
	err = k.with(fd, func(e *perfEvent) error {
		count := flag(!e.isSPE(), e.count) // arm_spe_pmu_read does nothing
		b := Buffer{}.readings(e.attr.Read_format, e.enabledFor, e.ranFor, e.lost, []record.Reading{{ID: e.id, Value: count}})
		if n = copy(buf, b); n < len(b) {
			return unix.ENOSPC
		}
		return nil
	})
	return n, err
}

// Poll runs the program, and waits a moment.
func (k *Kernel) Poll(_ []unix.PollFd, timeout time.Duration) error {
	k.mu.Lock()
	k.run()
	k.mu.Unlock()
	time.Sleep(min(timeout, time.Millisecond))
	return nil
}

// Close ends an event.
func (k *Kernel) Close(fd int) error {
	return k.with(fd, func(e *perfEvent) error {
		e.closed = true
		return nil
	})
}

// Accepted returns the hardware attrs that were opened for one CPU, in order.
func (k *Kernel) Accepted(cpu int) (attrs []unix.PerfEventAttr) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, e := range k.events {
		if e.cpu == cpu && e.attr.Type != unix.PERF_TYPE_SOFTWARE {
			attrs = append(attrs, e.attr)
		}
	}
	return attrs
}

// StillOpen counts the descriptors that were never closed.
func (k *Kernel) StillOpen() (n int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, e := range k.events {
		if !e.closed {
			n++
		}
	}
	return n
}

// write puts a record in an event's ring, or counts it as lost.
func (e *perfEvent) write(r record.Record) {
	if e.ring == nil {
		return
	}
	control, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&e.ring[0])), e.ring[os.Getpagesize():]
	raw, head := Encode(&e.attr, e.id, r), control.Data_head
	if head+uint64(len(raw))-atomic.LoadUint64(&control.Data_tail) >= uint64(len(data)) {
		e.lost++
		return
	}
	n := copy(data[head%uint64(len(data)):], raw)
	copy(data, raw[n:])
	atomic.StoreUint64(&control.Data_head, head+uint64(len(raw)))
}
