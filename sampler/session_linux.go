package sampler

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A Session is a set of open events. Pause, Resume and Done may be called from
// any goroutine until Close; the other methods belong to one.
type Session struct {
	cfg      Config
	plan     event.Plan
	kernel   perfsys.Kernel
	proc     procfs.FS
	features features
	clock    clock

	descriptors []descriptor
	rings       map[int]cpuRings // by CPU
	ringLimit   int              // the size to which the limit on locked memory cut the rings, or 0
	merger      merger
	wake        *os.File       // an eventfd that interrupts a poll
	sleepers    *sleeperPoller // nil without WAIT
	copies      copyGovernor

	pids   []int
	pidfds []*os.File
	began  time.Time
	done   chan struct{}

	existing []record.Record // what ran before us, until the first Read
	reread   map[int32]bool  // processes read from /proc since tracking records were last lost
	losses   losses
	// throttled says that the kernel has stopped a counter for sampling too fast.
	throttled bool
	// The switch reporters have been stopped, and maybe closed.
	switchesEnded, switchesClosed bool
	// What the last Flush found.
	flushed      []record.Count
	flushedTimes cpuTimes
	flushedSteal time.Duration
}

// Start opens the events and starts the command, if there is one. Whatever
// cannot be measured is refused before the command starts.
func Start(ctx context.Context, cfg Config) (*Session, error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	if err := cfg.checkVariables(); err != nil {
		return nil, err
	}
	s := &Session{
		cfg:     cfg,
		plan:    *cfg.Plan,
		kernel:  perfsys.From(ctx),
		proc:    procfs.FS{FS: os.DirFS("/proc")},
		done:    make(chan struct{}),
		flushed: make([]record.Count, len(cfg.Plan.Attrs)),
	}
	s.plan.Attrs, s.plan.Notes = slices.Clone(s.plan.Attrs), slices.Clone(s.plan.Notes)
	if err := s.start(); err != nil {
		s.Close()
		return nil, err
	}
	go s.awaitEnd()
	return s, nil
}

func (s *Session) start() error {
	if err := s.probe(); err != nil {
		return err
	}
	s.merger.spe = newSPESource(s)
	s.features.perfClock, s.features.twoContexts = s.merger.spe != nil, hasTwoContexts()
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return s.explain(err, nil, eventTarget{})
	}
	s.wake = os.NewFile(uintptr(wake), "eventfd")
	if s.cfg.sampling() {
		s.dropForbiddenKernel()
		s.dropCrowdingTwins()
	}
	s.prepareWait()
	if s.cfg.tracking() {
		if err := s.mapRings(); err != nil {
			return err
		}
		s.merger.decoder = record.NewDecoder(s.layouts()) // what a sample holds depends on the size of the rings
		if s.cfg.needsSpiller() {
			s.merger.spiller = &spiller{merger: &s.merger}
		}
	}
	if err := s.openSystemWide(); err != nil {
		return err
	}
	s.flushedSteal = s.proc.StolenTime()
	switch {
	case s.cfg.cpuWide():
		err = s.openCPUs()
	case len(s.cfg.PIDs) > 0:
		err = s.attachAll()
	case s.cfg.CallingThread:
		err = s.openAll(eventTarget{}, eventTarget{})
	default:
		s.flushedTimes.known = true // the command starts from 0
		return s.launch()
	}
	if err != nil {
		return err
	}
	return s.join()
}

// join enables the events on a target that is already running.
func (s *Session) join() error {
	since := s.clock.now()
	tracks := func(d descriptor) bool { return isTracker(d) || isSwitchReporter(d) && !s.switchesEnded }
	if err := s.sendTwice(func() error { return s.control(unix.PERF_EVENT_IOC_ENABLE, tracks) }); err != nil {
		return err
	}
	if s.cfg.sampling() {
		s.describeExisting(since)
		s.flushedTimes = s.targetTimes()
	}
	s.began = time.Now()
	if !s.cfg.Paused {
		if err := s.Resume(); err != nil {
			return err
		}
	}
	if s.cfg.Command != nil {
		return process.Start(s.cfg.Command)
	}
	return nil
}

// layouts has one entry per attr of the plan, then the tracker's, the switch reporter's and the long copier's.
func (s *Session) layouts() (layouts []record.Layout) {
	for i := range s.plan.Attrs {
		attr := s.features.eventAttr(&s.cfg, &s.plan.Attrs[i])
		layouts = append(layouts, layoutOf(&attr))
	}
	tracking, switching := s.features.trackerAttr(&s.cfg), s.features.switchAttr()
	layouts = append(layouts, layoutOf(&tracking), layoutOf(&switching))
	if s.cfg.waits() {
		copying := s.longCopyAttr()
		layouts = append(layouts, layoutOf(&copying))
	}
	return layouts
}

func (s *Session) awaitEnd() {
	switch {
	case s.cfg.Command != nil:
		s.showExit(s.cfg.Command.Process.Pid)
		_ = s.cfg.Command.Wait() // the caller reads ProcessState
	case len(s.pidfds) > 0:
		for _, pidfd := range s.pidfds {
			awaitExit(pidfd)
		}
	default:
		return
	}
	close(s.done)
}

// Plan returns the plan as it was opened: its precision may be lower than was
// asked, with a note that says so. Give this one to the profile builder.
func (s *Session) Plan() *event.Plan { return &s.plan }

// Began returns the moment just before the events were enabled or the command started.
// For a session that starts paused, it is when they would have been.
func (s *Session) Began() time.Time { return s.began }

// Done is closed when the command, whose ProcessState is then set, or all the
// attached processes have ended.
func (s *Session) Done() <-chan struct{} { return s.done }

// Pause stops counting and sampling.
func (s *Session) Pause() error {
	s.sleepers.notePause(false)
	s.merger.spe.setRunning(false)
	// References stop first and start last, so one runs longer than an event only if that was multiplexed.
	return s.sendTwice(func() error {
		return errors.Join(s.control(unix.PERF_EVENT_IOC_DISABLE, isReference), s.control(unix.PERF_EVENT_IOC_DISABLE, isEvent))
	})
}

// Resume starts counting and sampling.
func (s *Session) Resume() error {
	defer s.sleepers.notePause(true)
	defer s.merger.spe.setRunning(true)
	return s.sendTwice(func() error {
		return errors.Join(s.control(unix.PERF_EVENT_IOC_ENABLE, isEvent), s.control(unix.PERF_EVENT_IOC_ENABLE, isReference))
	})
}

// Run yields records until the target ends or ctx is done. It then stops the
// events, and yields what is left and the counts.
func (s *Session) Run(ctx context.Context, yield func(record.Record)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-s.done:
			cancel()
		case <-ctx.Done():
		}
	}()
	if err := errors.Join(s.Read(ctx, yield), s.Pause(), s.Flush(yield)); err != nil {
		return fmt.Errorf("reading samples: %w", err)
	}
	return nil
}

// Close releases the events. It does not end the command.
func (s *Session) Close() {
	s.closeFrom(0)
	s.unmapRings()
	for _, f := range append(s.pidfds, s.wake) {
		_ = f.Close() // nil if Start failed early, which Close allows
	}
}
