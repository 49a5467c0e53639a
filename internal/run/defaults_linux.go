package run

import (
	"context"
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
)

// DefaultCounted returns what stat counts on m when nothing is named.
func DefaultCounted(m *event.Machine) []string {
	names := []string{"task-clock", "page-faults", "context-switches", "cpu-migrations"}
	if m.HasCounters() {
		names = append(names, "cycles", "instructions", "branches", "branch-misses")
	}
	return names
}

// chooseDefaults keeps the default events that this machine lets us count, and names the others.
func (j *Job) chooseDefaults(ctx context.Context) (findings []profile.Finding) {
	note := func(events []string, message string) {
		findings = append(findings, finding.New(rule.DefaultEvent, profile.Note, events, "%s", message))
	}
	var refused []string
	for i, name := range DefaultCounted(j.Machine) {
		plans, err := Request{Machine: j.Machine, Events: []string{name}, Counting: true}.Plans()
		// If even the first is refused, the run itself says why.
		if i == 0 || err == nil && j.try(ctx, plans[0]) == nil {
			j.Events = append(j.Events, name)
		} else {
			refused = append(refused, name)
		}
	}
	if !j.Machine.HasCounters() {
		note(nil, "This machine has no hardware counters, so only the kernel's own events are counted. To see why: hwprof doctor")
	}
	if refused != nil {
		note(refused, fmt.Sprintf("The default events lack %s, which cannot be counted here. To see why: hwprof stat -e %s true",
			strings.Join(refused, ", "), refused[0]))
	}
	return findings
}
