package sampler

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/record"
)

const (
	// idleWait bounds how stale the records of a quiet target get.
	idleWait = time.Second
	// After a mapping or a fork has woken us, the tracking rings are left out of
	// the poll for this long, so that a storm of processes is read in batches.
	trackingRest = 2 * time.Millisecond
)

// Read yields records in time order until ctx is done, and then those that
// are waiting. A record is valid until yield returns.
func (s *Session) Read(ctx context.Context, yield func(record.Record)) error {
	wakeAndSamples := []unix.PollFd{{Fd: int32(s.wake.Fd()), Events: unix.POLLIN}}
	var tracking []unix.PollFd
	for _, rings := range s.rings {
		wakeAndSamples = append(wakeAndSamples, unix.PollFd{Fd: int32(rings.samples.fd), Events: unix.POLLIN})
		tracking = append(tracking, unix.PollFd{Fd: int32(rings.tracking.fd), Events: unix.POLLIN})
	}
	rest := trackingRest
	if s.merger.spe != nil {
		wakeAndSamples, rest = append(wakeAndSamples, s.merger.spe.pollFDs()...), speRest
	}
	all := slices.Concat(wakeAndSamples, tracking)
	defer context.AfterFunc(ctx, func() { _, _ = s.wake.Write(binary.NativeEndian.AppendUint64(nil, 1)) })()

	deliver := s.deliverer(yield)
	drain := func() error { return errors.Join(s.checkTrackingRings(deliver, yield), s.merger.drain(deliver)) }
	deliverSleeper := func(r record.Record) { deliver(r, anyCPU) }
	fds, wait := all, idleWait
	for ctx.Err() == nil {
		if err := s.kernel.Poll(fds, s.sleepers.limit(wait)); err != nil {
			return err
		}
		if fds[0].Revents != 0 {
			_, _ = s.wake.Read(make([]byte, 8))
		}
		fds, wait = all, idleWait
		if s.trackingPending() {
			fds, wait = wakeAndSamples, rest
		}
		if err := errors.Join(drain(), s.sleepers.lookIfDue(drain, deliverSleeper)); err != nil {
			return err
		}
		s.reviewCopies()
	}
	return drain()
}

func (s *Session) trackingPending() bool {
	for _, rings := range s.rings {
		rings.tracking.loadHead()
		if !rings.tracking.empty() {
			return true
		}
	}
	return false
}

// Flush yields every record that is waiting, then for each attr a
// record.Count of what it has counted since the last Flush. A session that
// samples yields a record.Status before the counts.
func (s *Session) Flush(yield func(record.Record)) error {
	now := s.clock.now()
	s.merger.markAll() // before the counts, so that they hold every sample yielded
	readings, err := s.readAll()
	if err != nil {
		return err
	}
	if err := s.merger.drainMarked(s.deliverer(yield)); err != nil {
		return err
	}
	s.reportLostTracking(lostTracking(readings), yield)
	if s.cfg.sampling() {
		s.sleepers.yieldPauses(now, yield)
		yield(s.status(now))
	}
	totals, pending := s.sum(readings, anyCPU), s.merger.pendingSamples(len(s.plan.Attrs))
	counts := make([]record.Count, len(totals))
	for i, total := range totals {
		counts[i] = countSince(total, s.flushed[i])
		counts[i].Pending = pending[i]
	}
	s.flushed = totals
	s.markLostOutsideRings(counts)
	for i := range counts {
		yield(&counts[i])
	}
	return nil
}

func countSince(c, before record.Count) record.Count {
	c.Value -= min(before.Value, c.Value) // a throttled clock's count can go back
	c.Running -= before.Running
	c.Wanted -= min(before.Wanted, c.Wanted)
	c.Lost -= before.Lost
	c.TwinValue -= before.TwinValue
	c.TwinRunning -= before.TwinRunning
	return c
}
