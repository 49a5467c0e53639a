package profile

import (
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A stopScript feeds a builder one thread's cycles, which come one in a nanosecond.
type stopScript struct {
	*Builder
	now, sampled uint64
}

const scriptPeriod = 1000

func newStopScript() *stopScript {
	return &stopScript{Builder: oneEvent(event.Attr{Period: scriptPeriod, Hardware: true, Twin: true, Steady: true}), now: 1}
}

func (s *stopScript) sample(offset uint64) {
	s.now += scriptPeriod
	s.sampled += scriptPeriod
	sample := sampleAt(offset, scriptPeriod)
	sample.Time = s.now
	s.Add(sample)
}

// runUntilStopped takes twenty samples at an offset, the last of which stops the counter.
func (s *stopScript) runUntilStopped(offset uint64) {
	for range 19 {
		s.sample(offset)
	}
	s.Add(&record.Throttle{Time: s.now + scriptPeriod, TID: 1, Tick: time.Millisecond})
	s.sample(offset)
}

func (s *stopScript) leaveAfter(nanoseconds uint64) {
	s.now += nanoseconds
	s.Add(&record.Switch{Attr: -1, Time: s.now, PID: 1, TID: 1, Out: true, Preempted: true})
}

func (s *stopScript) resumeAfter(nanoseconds uint64, tid int32) {
	s.now += nanoseconds
	s.Add(&record.Throttle{Time: s.now, TID: tid, Resumed: true})
}

// finish returns the events given back to each offset.
func (s *stopScript) finish(hidden uint64) (map[uint64]int64, Event) {
	total := s.sampled + hidden
	s.Add(&record.Count{Value: s.sampled, Running: total, Wanted: total, TwinValue: total, TwinRunning: total})
	p, restored := s.Finish(Run{}), map[uint64]int64{}
	for _, sample := range p.Pprof.Sample {
		if sample.Label[schema.LabelRestored] != nil {
			restored[sample.Location[0].Address-0x1000] += sample.Value[0]
		}
	}
	return restored, p.Runs[0].Events[0]
}

func TestAStopEndsWhenItsThreadLeavesTheCPU(t *testing.T) {
	s := newStopScript()
	s.runUntilStopped(1)
	s.leaveAfter(100_000)
	s.resumeAfter(800_000, 1)
	for range 10 {
		s.sample(1)
	}
	s.runUntilStopped(2)
	s.resumeAfter(900_000, 1)
	restored, e := s.finish(1_000_000)
	if restored[1] != 100_000 || restored[2] != 900_000 || e.Throttling.Stopped != 1_000_000 {
		t.Errorf("restored %v, %+v", restored, e.Throttling)
	}
}

func TestAStopIsSharedWithTheCodeAfterIt(t *testing.T) {
	s := newStopScript()
	s.runUntilStopped(1)
	s.resumeAfter(900_000, 1)
	s.sample(2)
	if restored, _ := s.finish(900_000); restored[1] != 450_000 || restored[2] != 450_000 {
		t.Errorf("restored %v", restored)
	}
}

func TestWhatAnotherThreadDidInAStopIsNotGivenToTheFirst(t *testing.T) {
	s := newStopScript()
	s.runUntilStopped(1)
	s.leaveAfter(100_000)
	s.resumeAfter(800_000, 2)
	if restored, e := s.finish(900_000); restored[1] != 100_000 || e.Unattributed.Throttled != 800_000 {
		t.Errorf("restored %v, %+v", restored, e.Unattributed)
	}
}
