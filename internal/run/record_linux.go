package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/input/simulate"
	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/internal/run/planning"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/symbolize"
)

// RecordOptions say what to record, and where it goes.
type RecordOptions struct {
	planning.Request
	Command []string
	// Simulator stands in for the kernel, unless it is nil.
	Simulator *simulate.Simulator
	// Sampler has the target, call graph, sizes and Paused. Record fills in the rest.
	Sampler    sampler.Config
	Labels     profile.Labels
	Timeline   time.Duration
	SymbolDirs []string

	Repeat                 int
	Delay, Duration, Every time.Duration
	Control, ControlAck    string // FIFOs

	Output string // may have placeholders
	// Log takes the summary, and the status line if it is a terminal. It is nil for neither.
	Log io.Writer
}

const (
	shortestPeriod = 100 * time.Millisecond
	// launcherGrace is the time that Open MPI gives ranks after SIGTERM. It kills them
	// all as soon as one exits, so each stays for that long to let the others save.
	launcherGrace = time.Second
)

func (o *RecordOptions) validate() error {
	switch again := o.Repeat > 1 || o.Passes; {
	case o.Repeat < 1:
		return fmt.Errorf("-r %d makes no run; give 1 or more", o.Repeat)
	case o.Every != 0 && o.Every < shortestPeriod:
		return fmt.Errorf("--every %v is too short; give %v or more, or use --timeline", o.Every, shortestPeriod)
	case again && o.Every > 0:
		return errors.New("--every follows one run, so it cannot be combined with -r or --passes; leave one out")
	case again && len(o.Command) == 0 && o.Duration == 0:
		return errors.New("-r and --passes need runs that end; name a program, or give --duration")
	case o.Control == "" && (o.Sampler.Paused || o.ControlAck != ""):
		return errors.New("--paused and --control-ack need --control FIFO; add it, or use --delay")
	case o.Sampler.Paused && o.Delay > 0:
		return errors.New("--paused and --delay both say when to start; leave one out")
	}
	return checkTimeline(o.Timeline)
}

// A recorder makes the runs of one command line.
type recorder struct {
	RecordOptions
	name    namePattern
	symbols *symbolize.Symbolizer
	relay   *process.Relay
	control *control // nil without --control
	finish  FinishOptions

	status      int  // the program's, in its first run to fail
	firstStatus *int // in its first run to end by itself
}

// Record records, saves and sums up. It returns the program's exit status:
// that of its first run to fail, if any did.
func Record(ctx context.Context, o RecordOptions) (status int, err error) {
	if err := o.validate(); err != nil {
		return 0, err
	}
	r := &recorder{RecordOptions: o, finish: FinishOptions{Machine: o.Machine, Topdown: o.Topdown > 0}}
	r.Labels.Run = o.Repeat > 1
	if r.Log == nil {
		r.Log = io.Discard
	}
	passes, err := r.passes(ctx)
	if err != nil {
		return 0, err
	}
	if r.name, err = newNamePattern(o.Output, findRank(), o.Every); err != nil {
		return 0, err
	}
	output := Output(r.name.at(time.Now()))
	if err := output.Check(); err != nil {
		return 0, err
	}
	r.relay = process.NewRelay()
	if o.Control != "" {
		if r.control, err = openControl(o.Control, o.ControlAck, r.Log); err != nil {
			return 0, err
		}
		defer r.control.close()
	}
	r.symbols = symbolize.New(symbolize.Options{SymbolDirs: o.SymbolDirs, Live: true})
	defer r.symbols.Close()
	err = r.repeat(passes, output)
	if r.name.rank.peers && r.relay.WasAsked() {
		time.Sleep(launcherGrace)
	}
	return r.status, err
}

// A pass runs the target once. It hands its profile to keep, unless it has
// saved its own, and only then waits for a program that still runs.
type pass func(keep func(*profile.Profile)) error

// passes returns a pass for each plan that the request needs.
func (r *recorder) passes(ctx context.Context) (passes []pass, err error) {
	if r.Simulator != nil {
		return r.simulatedPasses()
	}
	plans, err := r.Plans()
	if err != nil {
		return nil, err
	}
	for i, plan := range plans {
		if i > 0 { // a later pass must not be refused after the program has run
			if err := r.Try(ctx, plan, r.Sampler.CallGraph); err != nil {
				return nil, err
			}
		}
		passes = append(passes, func(keep func(*profile.Profile)) error { return r.sample(ctx, plan, keep) })
	}
	return passes, nil
}

// repeat makes every pass of every run, until a signal or a failure, and saves their sum.
func (r *recorder) repeat(passes []pass, output Output) error {
	var (
		made            []*profile.Profile
		whole           int // how many of those no signal has cut short
		runErr, saveErr error
		total           = r.Repeat * len(passes)
	)
	for i := 0; i < total && runErr == nil && (i == 0 || !r.relay.WasAsked()); i++ {
		runErr = passes[i%len(passes)](func(p *profile.Profile) {
			if made = append(made, p); total == 1 || !r.relay.WasAsked() {
				whole++
			}
			if whole == total {
				saveErr = r.saveSum(made, output)
			}
		})
	}
	if len(made) > 0 && whole < total {
		saveErr = r.saveSum(salvage(made, whole/len(passes)*len(passes), total), output)
	}
	return errors.Join(runErr, saveErr)
}

// salvage keeps the first runs of a recording that ended early, in which each
// event was measured equally often and to the end. Without any, it keeps all.
func salvage(made []*profile.Profile, usable, total int) []*profile.Profile {
	message := fmt.Sprintf("The recording ended early, so this profile holds only the first %d of its %d runs.", usable, total)
	if usable > 0 {
		made = made[:usable]
	} else {
		message = fmt.Sprintf("The recording ended early, with run %d of %d, so this profile holds only a part of the work or of the events.", len(made), total)
	}
	run := &made[0].Runs[0]
	run.Findings = append(run.Findings, profile.Finding{Rule: "interrupted", Severity: profile.Warning, Message: message})
	return made
}

// compareStatus warns of a run that ended unlike the first.
func (r *recorder) compareStatus(status int) []profile.Finding {
	if r.firstStatus = cmp.Or(r.firstStatus, &status); status == *r.firstStatus {
		return nil
	}
	return []profile.Finding{{Rule: "exit-status", Severity: profile.Warning, Message: fmt.Sprintf(
		"The program ended with status %d in its first run and %d in a later one, so the runs may not have done the same work.", *r.firstStatus, status)}}
}

func (r *recorder) saveSum(made []*profile.Profile, output Output) (err error) {
	p := made[0]
	if len(made) > 1 {
		if p, err = merge.Profiles(made...); err != nil {
			return err
		}
	}
	Finish(p, r.finish)
	if err := output.Save(p); err != nil {
		return err
	}
	if number := r.name.rank.number; number != nil && *number > 0 {
		r.announce(p, output) // a job's log needs one summary, not a thousand
	} else {
		Summarize(r.Log, p, string(output))
	}
	return nil
}

// announce is the summary in one line.
func (r *recorder) announce(p *profile.Profile, output Output) {
	var samples, grave uint64
	for _, run := range p.Runs {
		for _, e := range run.Events {
			samples += e.Samples
		}
		for _, f := range run.Findings {
			if f.Severity != profile.Note {
				grave++
			}
		}
	}
	line := fmt.Sprintf("hwprof: wrote %s: %s", text.Safe(string(output)), text.Plural(samples, "sample"))
	if grave > 0 {
		line += fmt.Sprintf(", %s that hwprof check shows", text.Plural(grave, "finding"))
	}
	fmt.Fprintln(r.Log, line)
}

// newRun describes a run on this machine.
func (r *recorder) newRun(source profile.Source) profile.Run {
	return profile.Run{
		Source: source, Command: r.Command, CPU: r.Machine.CPU, SMT: &r.Machine.SMT, Host: hostName(), Rank: r.name.rank.number,
		CallGraph: string(cmp.Or(r.Sampler.CallGraph, sampler.FramePointers)),
	}
}
