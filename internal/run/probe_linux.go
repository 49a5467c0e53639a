package run

import (
	"context"
	"errors"

	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A Probe measures a piece of work in a running process, as record -p does. It is for doctor.
type Probe struct {
	Machine *event.Machine
	Plan    *event.Plan
	PID     int
	// Work has the process do the work, and returns when that is done.
	Work func() error
	// Observe sees each sample.
	Observe func(*record.Sample)
}

// A RefusalError says that the kernel would not open a probe's events.
type RefusalError struct{ error }

func (e RefusalError) Unwrap() error { return e.error }

// Measure returns the samples and the count of the plan's first event.
func (p Probe) Measure(ctx context.Context) (profile.Event, error) {
	r := &runner{relay: process.NoRelay(), line: &statusLine{}, Job: Job{
		Request: Request{Machine: p.Machine},
		Sampler: sampler.Config{PIDs: []int{p.PID}, CallGraph: sampler.NoCallGraph},
	}}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	to := &probeSink{Probe: p, stop: stop}
	_, err := runOnce(ctx, kernelSource{runner: r, plan: p.Plan}, to)
	if to.worked == nil {
		return profile.Event{}, RefusalError{err}
	}
	if err := errors.Join(err, <-to.worked); err != nil {
		return profile.Event{}, err
	}
	return to.profiles[0].Runs[0].Events[0], nil
}

// A probeSink starts the work once the events are open, and stops the run after it.
type probeSink struct {
	Probe
	profileSink
	stop   func()
	worked chan error
}

func (s *probeSink) begin(plan *event.Plan) func(record.Record) {
	s.profileSink.begin(plan)
	s.worked = make(chan error, 1)
	go func() {
		s.worked <- s.Work()
		s.stop()
	}()
	return s.add
}

func (s *probeSink) add(r record.Record) {
	switch r := r.(type) {
	case *record.Mmap: // no names are needed
		return
	case *record.Sample:
		s.Observe(r)
	}
	s.builder.Add(r)
}
