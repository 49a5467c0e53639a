package pipeline

import (
	"fmt"
	"time"

	"github.com/hwprof/hwprof/profile"
)

// spent is the time that a session has measured so far.
type spent struct {
	elapsed, cpu time.Duration
	byCoreType   map[string]time.Duration
}

// describe returns the metadata of the time since it was last called.
func (l *live) describe() (profile.Run, error) {
	before, now := l.spent, spent{elapsed: l.gate.timeOn(), byCoreType: map[string]time.Duration{}}
	var err error
	if now.cpu, err = l.session.CPUTime(); err != nil {
		return profile.Run{}, err
	}
	for _, core := range l.Machine.CoreTypes() {
		if now.byCoreType[core.Name], err = l.session.CPUTime(core.CPUs...); err != nil {
			return profile.Run{}, err
		}
	}
	l.spent = now

	run := l.newRun(profile.Live)
	run.Command, run.CPUs = l.command, l.wholeCPUs()
	run.Elapsed, run.CPUTime = int64(now.elapsed-before.elapsed), int64(now.cpu-before.cpu)
	for _, e := range l.session.Plan().Events {
		for _, core := range e.Lacking {
			if missed := now.byCoreType[core.Name] - before.byCoreType[core.Name]; missed > 0 {
				run.Findings = append(run.Findings, profile.Finding{Rule: "core-type", Severity: profile.Warning, Events: []string{e.Name},
					Message: fmt.Sprintf("%.1f%% of the CPU time was spent on the %s cores, where %s is not measured.",
						100*float64(missed)/float64(run.CPUTime), core.Name, e.Name)})
			}
		}
	}
	return run, nil
}
