//go:build amd64 || arm64

package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/run/doctor/workload"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// Validate counts and samples the named events, or all that have a workload,
// one at a time so that none is multiplexed. serve is a command for workload.Start.
func (s System) Validate(ctx context.Context, names []string, serve *exec.Cmd) ([]Trial, error) {
	chosen, err := choose(subjects(s.Machine, s.exists(devices+"ibs_op")), names, s.Machine)
	if err != nil {
		return nil, err
	}
	cpus, err := pickCPUs(s.Machine)
	if err != nil {
		return nil, err
	}
	worker, err := workload.Start(serve)
	if err != nil {
		return nil, err
	}
	defer worker.Close()
	var trials []Trial
	for _, subject := range chosen {
		id, _ := s.Machine.Identify(subject.name)
		for _, at := range cpus {
			if !id.Hardware {
				at.coreType = ""
			}
			trial, err := trialSetup{s.Machine, worker, subject, at, id}.try(ctx)
			if err != nil {
				return nil, err
			}
			trials = append(trials, trial)
			if at.coreType == "" {
				break
			}
		}
	}
	return trials, nil
}

// A trialCPU is a CPU that stands for all of its type.
type trialCPU struct {
	cpu      int
	coreType string
}

// pickCPUs picks, for each type of core, a CPU that we may run on.
func pickCPUs(m *event.Machine) ([]trialCPU, error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return nil, fmt.Errorf("cannot tell which CPUs this process may use: %w", err)
	}
	types := m.CoreTypes()
	if types == nil || !m.HasCounters() {
		types = []event.CoreType{{CPUs: m.CPUs}}
	}
	var cpus []trialCPU
	for _, t := range types {
		i := slices.IndexFunc(t.CPUs, allowed.IsSet)
		if i >= 0 {
			cpus = append(cpus, trialCPU{t.CPUs[i], t.Name})
		}
	}
	if cpus == nil {
		return nil, errors.New("this process may run on none of the CPUs that sysfs lists; mount the host's sysfs on /sys")
	}
	return cpus, nil
}

// A trialSetup is all that one trial needs.
type trialSetup struct {
	machine *event.Machine
	worker  *workload.Worker
	subject
	trialCPU
	identity event.Identity
}

func (b trialSetup) try(ctx context.Context) (Trial, error) {
	t := Trial{Name: b.name, Event: cmp.Or(b.identity.Event, b.name), CoreType: b.coreType, Workload: string(b.workload), Expected: b.expected}
	t.Low, t.High = b.bounds()
	if !b.ibs {
		counted, err := b.measure(ctx, b.machine.PlanCounting)
		if err != nil {
			return t, err
		}
		t.Counting = b.judge(counted, false)
	}
	sampled, err := b.measure(ctx, b.machine.Plan)
	t.Sampling = b.judge(sampled, true)
	return t, err
}

// measure runs the workload through the sampler and the profile builder, as record -p does.
func (b trialSetup) measure(ctx context.Context, planner func([]event.Spec) (*event.Plan, error)) (measurement, error) {
	plan, err := planner([]event.Spec{b.spec(b.worker.Watched())})
	if err != nil {
		return refusal(err), nil
	}
	if slices.ContainsFunc(plan.Events[0].Lacking, func(t event.CoreType) bool { return t.Name == b.coreType }) {
		return refusal(errors.New("this type of core does not have it")), nil
	}
	if err := b.worker.Prepare(b.workload, b.cpu); err != nil {
		return measurement{}, err
	}
	var samples, inLoop float64
	observe := func(s *record.Sample) {
		if s.Mode != record.ModeUser {
			return
		}
		samples++
		if b.worker.InLoop(b.workload, s.IP) {
			inLoop++
		}
	}
	e, err := run.Probe{Machine: b.machine, Plan: plan, PID: b.worker.PID(), Work: b.worker.Run, Observe: observe}.Measure(ctx)
	if errors.As(err, &run.RefusalError{}) {
		return refusal(err), nil
	}
	if err != nil {
		return measurement{}, err
	}
	m := measurementOf(e, plan.Attrs[0].Period != 0)
	m.inLoop, m.standIn = inLoop/max(1, samples), b.identity.StandIn
	return m, nil
}

// refusal drops the event's name from the front of an error, so that events with one cause can be listed together.
func refusal(err error) measurement {
	named, ok := errors.AsType[*eventname.Refusal](err)
	if ok {
		err = named.Cause
	}
	return measurement{refused: err}
}

func measurementOf(e profile.Event, sampled bool) (m measurement) {
	switch {
	case e.NeverRan || e.Scale > 1.02:
		m.heldBack = "had no counter to itself; end the other programs that use the counters"
	case e.Throttled > 0:
		m.heldBack = "was throttled; raise the sample-rate cap"
	case e.Lost > 0:
		m.heldBack = "lost samples; allow more locked memory"
	case sampled:
		m.value = e.Attributed
	case e.Counted != nil:
		m.value = *e.Counted
	}
	return m
}
