package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
)

// RecordOptions say what to record, and where it goes.
type RecordOptions struct {
	Job
	ProfileOptions             // the output's path may have placeholders
	Control, ControlAck string // FIFOs
	// Log takes the summary, and the status line if it is a terminal. It is nil for neither.
	Log io.Writer
}

const (
	shortestEvery = 100 * time.Millisecond
	// launcherGrace is the time that Open MPI gives ranks after SIGTERM. It kills them
	// all as soon as one exits, so each stays for that long to let the others save.
	launcherGrace = time.Second
)

func (o *RecordOptions) validate() error {
	simulated := o.Simulator != nil
	switch {
	case o.Interval != 0 && o.Interval < shortestEvery:
		return fmt.Errorf("--every %v is too short; give %v or more, or use --timeline", o.Interval, shortestEvery)
	case o.Control == "" && (o.Sampler.Paused || o.ControlAck != ""):
		return errors.New("--paused and --control-ack need --control FIFO; add it, or use --delay")
	case o.Sampler.Paused && o.Delay > 0:
		return errors.New("--paused and --delay both say when to start; leave one out")
	case simulated && (o.Labels.TID || o.Labels.CPU):
		return errors.New("the simulator runs all threads on one core and does not keep them apart; " +
			"use --labels pid, or leave out --simulate")
	case simulated && o.Sampler.CallGraph != sampler.Auto && o.Sampler.CallGraph != sampler.NoCallGraph:
		return errors.New("the simulator follows calls by itself; leave out --call-graph, or make it none")
	}
	return errors.Join(o.Job.validate("--every"), o.ProfileOptions.validate())
}

// A recorder is a runner whose runs become saved profiles.
type recorder struct {
	*runner
	name  namePattern
	force bool
	log   io.Writer
}

// Record records, saves and sums up. It returns the program's exit status:
// that of its first run to fail, if any did.
func Record(ctx context.Context, o RecordOptions) (status int, err error) {
	o.Sampler.CallGraph = cmp.Or(o.Sampler.CallGraph, sampler.Auto)
	if err := o.validate(); err != nil {
		return 0, err
	}
	name, err := newNamePattern(o.Output.Path, findRank(os.Getenv), o.Interval)
	if err != nil {
		return 0, err
	}
	r := &recorder{runner: newRunner(o.Job), name: name, force: o.Output.Force, log: cmp.Or(o.Log, io.Discard)}
	r.line, r.rank = newStatusLine(o.Log), name.rank.number
	err = r.record(ctx, o)
	status = r.close()
	if name.rank.peers && r.relay.WasAsked() {
		time.Sleep(launcherGrace)
	}
	return status, err
}

func (r *recorder) record(ctx context.Context, o RecordOptions) error {
	passes, err := r.passes(ctx)
	if err != nil {
		return err
	}
	target := r.target(time.Now())
	if err := target.Check(); err != nil {
		return err
	}
	if o.Control != "" {
		if r.control, err = openControl(o.Control, o.ControlAck, r.log); err != nil {
			return err
		}
		defer r.control.close()
	}
	r.warnOfFlood(passes)
	symbols := symfile.New(symfile.Options{SymbolDirs: o.SymbolDirs, Live: true})
	defer symbols.Close()
	symbols.Attend(r.log)
	o.Labels.Run = o.Repeat > 1
	to := newProfileSink(o.ProfileOptions, symbols, r.wholeCPUs())
	if r.Interval > 0 {
		saver := newIntervalSaver(to, r)
		_, err := r.repeat(ctx, passes, saver)
		return cmp.Or(err, saver.saving.Wait())
	}
	runs, err := r.repeat(ctx, passes, to)
	if runs.usable == 0 {
		return err
	}
	return errors.Join(err, r.saveSum(to.profiles[:runs.usable], runs.findings, target))
}

// target returns the file for the profile that starts at a time.
func (r *recorder) target(start time.Time) outfile.Target {
	return Output{Path: r.name.at(start), Force: r.force}.ForProfile(programInput, r.inputs()...)
}

func (r *recorder) saveSum(profiles []*profile.Profile, findings []profile.Finding, target outfile.Target) (err error) {
	sum := profiles[0]
	if len(profiles) > 1 {
		if sum, err = merge.Profiles(profiles...); err != nil {
			return err
		}
	}
	sum.Runs[0].Findings = append(sum.Runs[0].Findings, findings...)
	if err := r.save(sum, target); err != nil {
		return err
	}
	if r.rank != nil && *r.rank > 0 {
		announce(r.log, sum, target.Path) // a job's log needs one summary, not a thousand
	} else {
		Summarize(r.log, sum, target.Path)
	}
	return nil
}

func (r *recorder) save(p *profile.Profile, target outfile.Target) error {
	_ = review(p, r.Machine, r.Topdown > 0) // the profile has it as a finding
	return Save(r.relay.Asked(), p, target)
}
