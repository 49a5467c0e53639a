// Package run is what record, stat, import and doctor have in common: a source
// yields the records of a run, a sink sums them into a profile or into counts,
// and one loop repeats that. It also saves and sums up the result.
package run

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A Source is the kernel, the simulator or a recording of perf's.
type Source interface {
	// run makes one run, and returns its last interval. That is nil only with an
	// error, and with both, what was measured before the error is worth keeping.
	run(ctx context.Context, to sink) (*interval, error)
}

// A sink sums the records of one run after another.
type sink interface {
	// begin starts a run, and returns the function that takes its records: nil if the counts are enough.
	begin(plan *event.Plan) func(record.Record)
	// writeInterval is called after the last record of each interval.
	endInterval(p *interval) error
}

// An interval is a stretch of a run, with what its source knows besides the records.
// A run is a single interval unless --every or -I cuts it.
type interval struct {
	profile.Run // without its events
	start       time.Time
	last        bool
	// incomplete is set when some of the program's work was not counted.
	incomplete bool
	// readings is for a plan that only counts. It has the totals since the run
	// began: on all CPUs, then on each one that is shown by itself.
	readings []account.Readings
	usage    *os.ProcessState // of a program that has ended
}

// runOnce takes one run from a source to a sink. It returns nil if the sink has nothing of it.
func runOnce(ctx context.Context, from Source, to sink) (*interval, error) {
	p, runErr := from.run(ctx, to)
	if p == nil {
		return nil, runErr
	}
	p.last = true
	return p, errors.Join(runErr, to.endInterval(p))
}
