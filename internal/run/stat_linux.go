package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/show/countview"
	"github.com/hwprof/hwprof/sampler/event"
)

// StatOptions say what to count, and where the result goes.
type StatOptions struct {
	Job
	// Output's path is "" for standard error, and "-" for standard output.
	Output Output
	// Write writes the result as text or as JSON.
	Write func(io.Writer, *result.Result) error
	// LiveIntervals prints each interval as it ends, instead of adding it to the result.
	LiveIntervals bool
}

const shortestInterval = time.Millisecond

// Stat counts and reports. It returns the program's exit status: that of its
// first run to fail, if any did.
func Stat(ctx context.Context, o StatOptions) (status int, err error) {
	if o.Interval != 0 && o.Interval < shortestInterval {
		return 0, fmt.Errorf("-I %v is too short; give %v or more", o.Interval, shortestInterval)
	}
	if err := o.validate("-I"); err != nil {
		return 0, err
	}
	r := newRunner(o.Job)
	err = r.stat(ctx, o)
	return r.close(), err
}

func (r *runner) stat(ctx context.Context, o StatOptions) error {
	to := &countSink{job: &r.Job}
	if r.Simulator == nil && r.IsEmpty() {
		to.findings = r.chooseDefaults(ctx)
	}
	passes, err := r.passes(ctx)
	if err != nil {
		return err
	}
	whole, err := r.wholePlan()
	if err != nil {
		return err
	}
	out, closeOut, err := r.openResult(o.Output)
	if err != nil {
		return err
	}
	if o.LiveIntervals {
		to.live = &countview.PartWriter{W: out}
	}
	runs, err := r.repeat(ctx, passes, to)
	if runs.usable > 0 {
		to.findings = append(to.findings, runs.findings...)
		err = errors.Join(err, o.report(out, to.result(whole, runs.usable, len(passes))))
	}
	return errors.Join(err, closeOut())
}

// openResult leaves an old file as it is until there is something to write.
func (r *runner) openResult(o Output) (out io.Writer, closeOut func() error, err error) {
	keepOpen := func() error { return nil }
	switch o.Path {
	case "":
		return os.Stderr, keepOpen, nil
	case "-":
		return os.Stdout, keepOpen, nil
	}
	target := outfile.Target{
		Path: o.Path, Flag: "-o", Kind: outfile.Counts, Inputs: r.inputs(), InputsAre: programInput, Force: o.Force,
	}
	file := target.Writer(r.relay.Asked())
	return file, file.Close, target.Check()
}

// wholePlan has every event, in the order given, however they are split over passes.
func (j *Job) wholePlan() (*event.Plan, error) {
	if j.Simulator != nil {
		return j.Simulator.Plan(), nil
	}
	together := j.Request
	together.Passes = false
	plans, err := together.Plans()
	if err != nil {
		return nil, err
	}
	return plans[0], nil
}

// report writes the result in one piece, so that a file has all of it or stays
// as it was. The counts of a long run are not lost with it: they go to standard error.
func (o *StatOptions) report(out io.Writer, r *result.Result) error {
	var content bytes.Buffer
	if err := o.Write(&content, r); err != nil {
		return err
	}
	_, err := out.Write(content.Bytes())
	if err != nil && out != os.Stderr {
		_, _ = content.WriteTo(os.Stderr)
	}
	return err
}
