package run

import (
	"errors"
	"fmt"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/internal/collect/sums"
	"github.com/hwprof/hwprof/profile"
)

func (l *liveRun) untilNextInterval() time.Duration {
	next := l.intervalStart.Add(l.Interval)
	if l.Interval == 0 || l.Duration > 0 && !next.Before(l.deadline) {
		return never
	}
	return time.Until(next)
}

func (l *liveRun) nextInterval() error {
	l.line.clear()
	l.budget.prepareCut()
	if err := l.session.Flush(l.add); err != nil {
		return err
	}
	p, err := l.describe()
	l.intervalStart = l.intervalStart.Add(time.Since(l.intervalStart).Truncate(l.Interval))
	if err != nil || p.Elapsed == 0 { // an interval that was paused throughout measured nothing
		return err
	}
	return l.to.endInterval(p)
}

// describe returns the interval since it was last called.
func (l *liveRun) describe() (*interval, error) {
	elapsed := l.pauser.timeOn()
	cpuTime, timeErr := l.session.CPUTime()
	p := l.newInterval(profile.Live, l.intervalStart)
	p.Command = l.command
	_, p.Target = l.describeTarget()
	p.Delay, p.Every = int64(l.Delay), int64(l.Interval)
	p.Paused, p.Controlled = l.Sampler.Paused, l.Sampler.Paused || l.pauser.wasCommanded()
	p.Elapsed, p.CPUTime = int64(elapsed-l.elapsed), int64(cpuTime-l.cpuTime)
	p.Budget = l.budget.cut(cpuTime - l.cpuTime)
	l.elapsed, l.cpuTime = elapsed, cpuTime
	var err error
	if l.Counting {
		p.readings, err = l.readCounters(cpuTime)
	} else {
		p.CPUs, err = l.session.CPUsUsed()
	}
	return p, errors.Join(timeErr, err)
}

func (l *liveRun) readCounters(cpuTime time.Duration) ([]account.Readings, error) {
	all, err := l.session.Counts()
	l.unmapped.voidAll(all)
	readings := []account.Readings{{Attrs: all, CPUTime: cpuTime}}
	for _, cpu := range l.shownCPUs() {
		attrs, countErr := l.session.CountsOn(cpu)
		l.unmapped.voidAll(attrs)
		cpuTime, timeErr := l.session.CPUTime(cpu)
		readings = append(readings, account.Readings{Attrs: attrs, CPU: &cpu, CPUTime: cpuTime})
		err = errors.Join(err, countErr, timeErr)
	}
	return readings, err
}

// conclude returns the last interval, with how the target ended and what went on after it.
func (l *liveRun) conclude() (*interval, error) {
	p, err := l.describe()
	switch {
	case err != nil:
		return nil, err
	case l.elapsed == 0 && l.Counting:
		return nil, errors.New("the run ended before --delay was over, so nothing was counted; give a shorter delay")
	case l.elapsed == 0:
		return nil, errors.New("the run ended before --delay was over or --control had resumed it, so nothing was measured " +
			"and no profile is written; give a shorter delay, or write resume to the FIFO")
	}
	ended, launched := isClosed(l.session.Done()), l.program != nil && !l.attaches()
	switch {
	case launched && ended:
		p.End = endOf(l.program.State())
		p.usage = l.program.State()
	case launched:
		p.End = &profile.End{Cause: profile.EndedByDuration}
		p.Findings = append(p.Findings, profile.Finding{Rule: rule.Duration.ID(), Severity: profile.Note, Message: fmt.Sprintf(
			"The program still ran after %v of measuring, and was then sent SIGTERM.", l.Duration)})
	}
	p.Findings = append(p.Findings, l.unmapped.findings()...)
	if len(l.loads.missed) > 0 {
		p.incomplete = true
		p.Findings = append(p.Findings, l.loads.finding())
	}
	left := l.tree.survivors()
	if ended && len(left) > 0 {
		p.incomplete = true
		p.Findings = append(p.Findings, survivorsFinding(left))
	}
	if l.Counting && len(l.tree.unmeasured()) > 0 { // a profile's builder sees this for itself
		p.incomplete = true
		p.Findings = append(p.Findings, storedFinding(sums.SetuidFinding(l.tree.unmeasured())))
	}
	if l.trackErr != nil {
		p.Findings = append(p.Findings, finding.New(rule.Process, profile.Note, nil,
			"A child that is setuid or that outlives the program would go uncounted and unnoticed, because %v.", l.trackErr))
	}
	return p, nil
}
