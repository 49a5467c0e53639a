package simulate

import (
	"os/exec"

	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/profile"
)

// Count runs a prepared command as Run does, and returns its totals alone: a
// run whose events have counts and no samples, and the program's exit status.
func (s *Simulator) Count(cmd *exec.Cmd, relay *process.Relay) (run profile.Run, status int, err error) {
	run = profile.Run{Source: profile.Simulated, Command: cmd.Args, Caches: s.Caches()}
	result, err := s.Run(cmd, relay, nil)
	if err != nil {
		return run, result.Status, err
	}
	for i, e := range s.plan.Events {
		run.Events = append(run.Events, profile.Event{
			Name: e.Name, Event: e.Event, Unit: e.Unit, Scope: "u", Scale: 1, Counted: &result.counts[i], CountKind: profile.Exact,
		})
	}
	for _, note := range s.plan.Notes {
		run.Findings = append(run.Findings, profile.Finding{Rule: note.Rule, Severity: profile.Note, Events: note.Events, Message: note.Message})
	}
	run.Elapsed, run.Findings = int64(result.Elapsed), append(run.Findings, result.Findings...)
	return run, result.Status, nil
}
