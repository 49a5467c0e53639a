package sampler

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/record"
)

const (
	// idleWait bounds how stale the records of a quiet target get.
	idleWait = time.Second
	// After a mapping or a fork has woken us, more of them wait this long, so
	// that a storm of processes is read in batches.
	trackingRest = 2 * time.Millisecond
)

// Read yields records in time order until ctx is done, and then those that
// are waiting. A record is valid until yield returns.
func (s *Session) Read(ctx context.Context, yield func(record.Record)) error {
	all := []unix.PollFd{{Fd: int32(s.wake.Fd()), Events: unix.POLLIN}}
	for _, b := range s.buffers {
		all = append(all, unix.PollFd{Fd: int32(b.samples.fd), Events: unix.POLLIN})
	}
	untracked := all[:len(all):len(all)]
	for _, b := range s.buffers {
		all = append(all, unix.PollFd{Fd: int32(b.tracking.fd), Events: unix.POLLIN})
	}
	defer context.AfterFunc(ctx, func() { _, _ = s.wake.Write(binary.NativeEndian.AppendUint64(nil, 1)) })()

	deliver := s.deliverer(yield)
	drain := func() error { return errors.Join(s.noticeOverflow(deliver, yield), s.merger.drain(deliver)) }
	for fds, wait := all, idleWait; ctx.Err() == nil; {
		if err := s.kernel.Poll(fds, wait); err != nil {
			return err
		}
		if fds[0].Revents != 0 {
			_, _ = s.wake.Read(make([]byte, 8))
		}
		fds, wait = all, idleWait
		if s.trackingPending() {
			fds, wait = untracked, trackingRest
		}
		if err := drain(); err != nil {
			return err
		}
	}
	return drain()
}

func (s *Session) trackingPending() bool {
	for _, b := range s.buffers {
		if b.tracking.refresh(); b.tracking.position < b.tracking.end {
			return true
		}
	}
	return false
}

// Flush yields every record that is waiting, then for each attr a
// record.Count of what it has counted since the last Flush.
func (s *Session) Flush(yield func(record.Record)) error {
	s.merger.markAll() // before the counts, so that they hold every sample yielded
	readings, err := s.readAll()
	if err != nil {
		return err
	}
	if err := s.merger.drainMarked(s.deliverer(yield)); err != nil {
		return err
	}
	s.reportLost(lostTracking(readings), yield)
	pending := s.merger.pendingSamples(len(s.plan.Attrs))
	for i, total := range s.sum(readings, anyCPU) {
		before := s.flushed[i]
		s.flushed[i] = total
		total.Value -= before.Value
		total.Running -= before.Running
		total.Wanted -= min(before.Wanted, total.Wanted)
		total.Lost -= before.Lost
		total.Pending = pending[i]
		yield(&total)
	}
	return nil
}

// deliverer yields what ran before us, and returns the function that hands on the rings' records.
func (s *Session) deliverer(yield func(record.Record)) func(record.Record, int) {
	for _, r := range s.existing {
		yield(r)
	}
	s.existing = nil
	return func(r record.Record, cpu int) {
		switch r := r.(type) {
		case *record.Sample:
			r.CPU = int32(cpu)
			if s.refreshed != nil && !s.refreshed[r.PID] {
				s.refreshed[r.PID] = true
				s.proc.Describe(int(r.PID), s.cfg.wantsData(), yield)
			}
		case *record.Mmap:
			r.Date = time.Now().Add(time.Duration(r.Time - monotonicNow()))
		case *record.Lost:
			if r.Samples = r.Attr >= 0 && r.Attr < len(s.plan.Attrs); !r.Samples {
				s.lostAnnounced += r.Records
				s.reportLost(s.lostAnnounced, yield)
				return
			}
		case *record.Exit:
			if r.PID == r.TID {
				delete(s.refreshed, r.PID)
			}
		}
		yield(r)
	}
}

// describeExisting notes the processes that run now. Changes from here on reach us as records.
func (s *Session) describeExisting(since uint64) {
	pids := s.pids
	if s.cfg.cpuWide() {
		pids = s.proc.Processes()
	}
	for _, pid := range pids {
		s.proc.Describe(pid, s.cfg.wantsData(), func(r record.Record) {
			if comm, ok := r.(*record.Comm); ok {
				comm.Time = since // where a timeline starts
			}
			s.existing = append(s.existing, r)
		})
	}
}

// monotonicNow reads the clock of the records.
func monotonicNow() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	return uint64(now.Nano())
}
