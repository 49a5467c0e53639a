package run

import (
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

const never = time.Duration(math.MaxInt64)

// periods cuts a run into profiles of one length, for --every.
type periods struct {
	length time.Duration // 0 for one profile of the whole run
	start  time.Time     // of the current one, as scheduled, so that no two share a name
	end    time.Time     // of the last one; zero without --duration
	// saving names and writes one profile at a time, while the rings are read on.
	saving errgroup.Group
}

func (p *periods) begin(start time.Time, length, total time.Duration) {
	if p.length, p.start = length, start; total > 0 {
		p.end = start.Add(total)
	}
	p.saving.SetLimit(1)
}

// wait is the time until the next period starts.
func (p *periods) wait() time.Duration {
	next := p.start.Add(p.length)
	if p.length == 0 || !p.end.IsZero() && !next.Before(p.end) {
		return never
	}
	return time.Until(next)
}

func (l *live) endPeriod() error {
	if err := l.session.Flush(l.add); err != nil {
		return err
	}
	run, err := l.describe()
	if err != nil {
		return err
	}
	if run.Elapsed > 0 { // a period that was paused throughout measured nothing
		l.savePeriod(run, l.builder.Cut(run))
	}
	l.periods.start = l.periods.start.Add(time.Since(l.periods.start).Truncate(l.periods.length))
	return nil
}

// savePeriod reports a failure at once and goes on, since a disk may have room again later.
func (l *live) savePeriod(run profile.Run, assemble func() *profile.Profile) {
	start := l.periods.start
	l.periods.saving.Go(func() error {
		p, output := assemble(), Output(l.name.at(start))
		if run.Elapsed == 0 && len(p.Pprof.Sample) == 0 {
			return nil
		}
		p.Pprof.TimeNanos = start.UnixNano()
		Finish(p, l.finish)
		if err := output.Save(p); err != nil {
			fmt.Fprintln(l.Log, "hwprof:", text.Safe(err.Error()))
			return err
		}
		l.announce(p, output)
		return nil
	})
}
