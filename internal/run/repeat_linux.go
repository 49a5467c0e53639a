package run

import (
	"context"
	"errors"
	"slices"
	"syscall"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/profile"
)

// repeat is the run loop. It makes every pass of every repetition, and stops
// early at a failure or a signal.
func (r *runner) repeat(ctx context.Context, passes []Source, to sink) (usableRuns, error) {
	var (
		ends []*profile.End // of each run that the sink has
		stop stopReason
		err  error
	)
	total := r.Repeat * len(passes)
	for len(ends) < total && stop == notStopped {
		r.endProgram()
		var last *interval
		last, err = runOnce(ctx, passes[len(ends)%len(passes)], to)
		if last == nil {
			break
		}
		if r.stdin != nil {
			err = errors.Join(err, r.stdin.Failure())
		}
		ends = append(ends, last.End)
		stop = r.stopReason(last.End, err)
	}
	return judge(ends, stop, len(passes), total), err
}

// A stopReason is why no run follows the last one.
type stopReason int

const (
	notStopped  stopReason = iota
	interrupted            // by the user or by our own failure, so the last run is cut short
	killed                 // the program crashed, or something else than Ctrl-C killed it
)

func (r *runner) stopReason(end *profile.End, err error) stopReason {
	switch {
	case err != nil || r.relay.WasAsked():
		return interrupted
	case end == nil:
		return notStopped
	case end.Status == 128+int(syscall.SIGINT): // the program may act on Ctrl-C before we do
		return interrupted
	case end.Cause == profile.EndedBySignal:
		return killed
	}
	return notStopped
}

// A usableRuns says which runs of a job go into its result, and what to warn of.
type usableRuns struct {
	usable   int // how many runs, from the first on, go into the result
	findings []profile.Finding
}

// judge decides which runs to use, and warns if they ended early or with different statuses.
func judge(ends []*profile.End, stop stopReason, passes, total int) usableRuns {
	o := usableRuns{usable: len(ends)}
	warn := func(r rule.Rule, format string, args ...any) {
		o.findings = append(o.findings, finding.New(r, profile.Warning, nil, format, args...))
	}
	finished := len(ends)
	if stop == interrupted {
		finished--
	}
	switch {
	case total == 1, stop != killed && finished == total:
	case stop == killed: // the run stays, so that diff sees the crash
		warn(rule.Interrupted, "A signal ended the runs early: in run %d of %d the program %v. "+
			"The result includes that run, which did only a part of the work.",
			len(ends), total, ends[len(ends)-1])
	case finished >= passes: // keep the repetitions in which every event was measured to the end
		o.usable = finished / passes * passes
		warn(rule.Interrupted, "The runs ended early, so the result holds only the first %d of %d.", o.usable, total)
	default:
		warn(rule.Interrupted, "The runs ended early, with run %d of %d, "+
			"so the result holds only a part of the work or of the events.", len(ends), total)
	}
	var statuses []int // of the runs that ended by themselves
	for _, end := range ends[:min(o.usable, finished)] {
		if end != nil && end.Cause != profile.EndedByDuration {
			statuses = append(statuses, end.Status)
		}
	}
	statuses = slices.Compact(statuses)
	if len(statuses) > 1 {
		warn(rule.ExitStatus, "The program ended with status %d in its first run and %d in a later one, "+
			"so the runs may not have done the same work.", statuses[0], statuses[1])
	}
	return o
}
