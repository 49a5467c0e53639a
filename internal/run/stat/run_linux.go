package stat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/input/simulate"
	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/internal/run/planning"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
)

// Options say what to count, where and for how long.
type Options struct {
	planning.Request
	Command []string
	// Target holds the processes, CPUs or control group to count; its other fields are ignored.
	Target sampler.Config
	// Simulator stands in for the kernel, unless it is nil.
	Simulator *simulate.Simulator

	Repeat          int
	Delay, Duration time.Duration
	PerCPU          bool
	// Interval is the length of an interval, or 0. Intervals go to Live as they
	// end or, if that is nil, into the result.
	Interval time.Duration
	Live     *result.PartWriter
	// Report takes the result, without waiting for a program that outlives Duration.
	Report func(*result.Result) error
}

const shortestInterval = time.Millisecond

func (o *Options) validate() error {
	switch again := o.Repeat > 1 || o.Passes; {
	case o.Simulator != nil && len(o.Command) == 0:
		return simulate.ErrNoProgram
	case o.Repeat < 1:
		return fmt.Errorf("-r %d makes no run; give 1 or more", o.Repeat)
	case o.Interval != 0 && o.Interval < shortestInterval:
		return fmt.Errorf("-I %v is too short; give %v or more", o.Interval, shortestInterval)
	case again && o.Interval > 0:
		return errors.New("-I follows one run, so it cannot be combined with -r or --passes; leave one out")
	case again && len(o.Command) == 0 && o.Duration == 0:
		return errors.New("-r and --passes need runs that end; name a program, or give --duration")
	}
	return nil
}

// Run counts and reports. It returns the program's exit status: that of its
// first run to fail, if any did.
func Run(ctx context.Context, o Options) (status int, err error) {
	if err := o.validate(); err != nil {
		return 0, err
	}
	c := &counter{Options: o, relay: process.NewRelay(), reap: func() {}}
	if err := c.prepare(ctx); err != nil {
		return 0, err
	}
	views, err := c.repeat()
	if err == nil {
		total := views[0]
		total.Command = o.Command
		total.WholeCPUs = o.Target.AllCPUs || len(o.Target.CPUs) > 0 && len(o.Target.PIDs) == 0 && o.Target.Cgroup == ""
		total.Target, total.TargetFlags = planning.DescribeTarget(o.Target, o.Duration)
		result := result.Of(total, o.Machine, o.Metrics, c.notes)
		result.Intervals, result.PerCPU = c.intervals, c.parts(views, nil)
		err = o.Report(result)
	}
	c.reap()
	return c.status, err
}

func (c *counter) prepare(ctx context.Context) error {
	if c.Simulator != nil {
		c.passes = []pass{c.simulate}
		return nil
	}
	if c.IsEmpty() {
		c.chooseDefaults(ctx)
	}
	passes, err := c.Plans()
	if err != nil {
		return err
	}
	whole := passes
	if together := c.Request; len(passes) > 1 {
		together.Passes = false
		if whole, err = together.Plans(); err != nil {
			return err
		}
	}
	c.events = newLayout(whole[0], c.Machine).counts
	for i, plan := range passes {
		l := newLayout(plan, c.Machine)
		c.passes = append(c.passes, func() ([]*counts.Table, error) { return c.once(ctx, l) })
		for _, note := range plan.Notes {
			c.note(note.Rule, profile.Note, note.Events, note.Message)
		}
		// A later pass must not be refused after the program has run.
		if i > 0 {
			if err := c.Try(ctx, plan, sampler.NoCallGraph); err != nil {
				return err
			}
		}
	}
	return nil
}

// A pass runs the target once, and returns a table for each view.
type pass func() ([]*counts.Table, error)

// A counter makes the runs of one command line.
type counter struct {
	Options
	relay  *process.Relay
	passes []pass
	events []counts.Count // every event, in the order given
	// reap ends the last run's program, if it still runs, and takes its status.
	reap func()

	status    int
	notes     []profile.Finding
	intervals []result.Part
}

// note adds a finding once, however many runs make it.
func (c *counter) note(rule string, severity profile.Severity, events []string, message string) {
	if slices.ContainsFunc(c.notes, func(f profile.Finding) bool { return f.Message == message }) {
		return
	}
	c.notes = append(c.notes, profile.Finding{Rule: rule, Severity: severity, Events: append([]string{}, events...), Message: message})
}

// cpus lists the views of a run: all CPUs together, then each that is shown by itself.
func (c *counter) cpus() []int {
	switch {
	case !c.PerCPU:
		return []int{allCPUs}
	case len(c.Target.CPUs) > 0:
		return append([]int{allCPUs}, slices.Compact(slices.Sorted(slices.Values(c.Target.CPUs)))...)
	}
	return append([]int{allCPUs}, c.Machine.CPUs...)
}

// repeat makes every pass of every run, and returns one table for each view.
// A signal ends it early; the run that it cut short counts only if it is the first.
func (c *counter) repeat() ([]*counts.Table, error) {
	runs := make([][]*counts.Table, len(c.cpus()))
	for done := 0; done < c.Repeat && (done == 0 || !c.interrupted()); done++ {
		passes := make([][]*counts.Table, len(runs))
		for i, run := range c.passes {
			if i > 0 && c.interrupted() {
				break
			}
			views, err := run()
			if err != nil {
				return nil, err
			}
			for view, t := range views {
				passes[view] = append(passes[view], t)
			}
		}
		for view := range runs {
			if done == 0 || !c.interrupted() {
				runs[view] = append(runs[view], join(c.events, passes[view]))
			}
		}
	}
	if c.interrupted() && c.Repeat*len(c.passes) > 1 {
		c.note("interrupted", profile.Warning, nil, "A signal ended the runs early, so the counts rest on fewer runs or lack later passes.")
	}
	views := make([]*counts.Table, len(runs))
	for view := range runs {
		views[view] = mean(runs[view])
	}
	return views, nil
}

func (c *counter) interrupted() bool {
	return c.relay.WasAsked() || c.status == 128+int(syscall.SIGINT) // the program may act on Ctrl-C before we do
}

// parts returns a part for each CPU or, for an interval without --per-cpu, one for all.
func (c *counter) parts(views []*counts.Table, end *float64) (parts []result.Part) {
	for i, cpu := range c.cpus() {
		if cpu == allCPUs && (c.PerCPU || end == nil) {
			continue
		}
		part := result.NewPart(views[i], c.Metrics)
		if part.Time = end; cpu != allCPUs {
			part.CPU = &cpu
		}
		parts = append(parts, part)
	}
	return parts
}

// once makes one run with one plan.
func (c *counter) once(ctx context.Context, l layout) ([]*counts.Table, error) {
	c.reap()
	cfg := sampler.Config{
		Machine: c.Machine, Plan: l.plan, PerCPU: c.PerCPU, Paused: c.Delay > 0,
		PIDs: c.Target.PIDs, CPUs: c.Target.CPUs, AllCPUs: c.Target.AllCPUs, Cgroup: c.Target.Cgroup,
	}
	if len(c.Command) > 0 {
		cfg.Command = process.Command(c.Command)
	}
	session, err := sampler.Start(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	w := &watch{counter: c, session: session, layout: l, start: session.Began()}
	if cfg.Command == nil {
		defer c.relay.Pass(nil)()
		w.stop = c.relay.Asked()
		return w.follow()
	}
	stopRelay := c.relay.Pass(cfg.Command.Process)
	c.reap = sync.OnceFunc(func() {
		c.status = cmp.Or(c.status, process.End(cfg.Command, session.Done()))
		stopRelay()
	})
	views, err := w.follow()
	select {
	case <-session.Done():
		c.reap()
	default:
		c.note("duration", profile.Note, nil, fmt.Sprintf("The program still ran after %v of counting, and was then sent SIGTERM.", c.Duration))
	}
	return views, err
}
