package sampler

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/record"
)

// A copy that holds a whole stack doubles what recording a context switch costs.
// So WAIT's own event copies little, and a second event on the same switches copies
// more, but is only on while they are rare.

// longCopyLayout is the decoder's index for the records of that second event, the long copier.
func (s *Session) longCopyLayout() int { return s.switchLayout() + 1 }

const (
	// More switches than this within one window, 20,000 a second, are a flood.
	floodSwitches = 200
	floodWindow   = uint64(10 * time.Millisecond)
	// calmTime is how long after a flood the long copies return.
	calmTime = uint64(500 * time.Millisecond)
	// They are off for the first startTime too, when the reader is slow because it has to open each file.
	startTime = 30 * time.Millisecond
)

// longCopySize is the long copier's sample_stack_user, or 0 where WAIT has none. It is small
// enough that the ring holds the start of a flood, until we have read that and disabled the event.
func (c *Config) longCopySize() int {
	const samplesInRing, least, most = 2048, 1 << 10, 8 << 10
	if c.waitStackSize() == 0 || c.CallGraph == DWARF || c.StackSize != 0 {
		return 0
	}
	return min(max(c.RingSize/samplesInRing, least), most, c.RingSize/8)
}

func (s *Session) longCopyAttr() unix.PerfEventAttr {
	attr := s.features.eventAttr(&s.cfg, &s.plan.Attrs[s.plan.WaitAttr()])
	attr.Bits &^= unix.PerfBitContextSwitch
	attr.Sample_stack_user = uint32(s.cfg.longCopySize())
	return attr
}

// openLongCopier opens the second event beside WAIT's own.
func (s *Session) openLongCopier(at eventTarget) error {
	if s.cfg.longCopySize() == 0 || s.plan.Attrs[s.plan.WaitAttr()].SwitchesOnly {
		return nil
	}
	attr := s.longCopyAttr()
	at.onExec = false // reviewCopies turns it on
	fd, err := s.open(&attr, longCopier, at, -1)
	if err != nil {
		return s.explain(err, &s.plan.Attrs[s.plan.WaitAttr()], at)
	}
	return s.redirect(fd, s.longCopyLayout(), s.rings[at.cpu].samples)
}

// A copyGovernor decides when the long copies are on. Its times are those of the records.
type copyGovernor struct {
	on bool

	windowStart uint64
	switches    int
	lastFlood   uint64
}

// governCopies sees each record of a session with WAIT, and gives the long copies WAIT's attr.
func (s *Session) governCopies(r record.Record) {
	g := &s.copies
	switch r := r.(type) {
	case *record.Sample:
		if r.Attr == s.longCopyLayout() {
			r.Attr = s.sleepers.attr
		}
	case *record.Switch:
		if r.Attr != s.sleepers.attr || !r.Out {
			return
		}
		if r.Time > g.windowStart+floodWindow {
			g.windowStart, g.switches = r.Time, 0
		}
		g.switches++
		if g.switches > floodSwitches {
			g.lastFlood = r.Time
			s.setLongCopies(false)
		}
	}
}

// reviewCopies turns the long copies on after a flood or a pause, and off for a pause.
func (s *Session) reviewCopies() {
	if s.sleepers == nil {
		return
	}
	calm := time.Since(s.began) > startTime && s.clock.now() > s.copies.lastFlood+calmTime
	s.setLongCopies(calm && !s.sleepers.paused)
}

func (s *Session) setLongCopies(on bool) {
	if s.copies.on == on {
		return
	}
	request := uint(unix.PERF_EVENT_IOC_DISABLE)
	if on {
		request = unix.PERF_EVENT_IOC_ENABLE
	}
	_ = s.sendTwice(func() error { return s.control(request, isLongCopier) }) // WAIT is right in either state
	s.copies.on = on
}
