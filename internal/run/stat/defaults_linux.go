package stat

import (
	"context"
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/internal/run/planning"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
)

// DefaultEvents returns what to count on m when nothing is named.
func DefaultEvents(m *event.Machine) []string {
	names := []string{"task-clock", "page-faults", "context-switches", "cpu-migrations"}
	if m.HasCounters() {
		names = append(names, "cycles", "instructions", "branches", "branch-misses")
	}
	return names
}

// chooseDefaults keeps the default events that this machine lets us count, and names the others.
func (c *counter) chooseDefaults(ctx context.Context) {
	var refused []string
	for i, name := range DefaultEvents(c.Machine) {
		plans, err := planning.Request{Machine: c.Machine, Events: []string{name}, Counting: true}.Plans()
		// If even the first is refused, the run itself says why.
		if i == 0 || err == nil && c.Try(ctx, plans[0], sampler.NoCallGraph) == nil {
			c.Events = append(c.Events, name)
		} else {
			refused = append(refused, name)
		}
	}
	if !c.Machine.HasCounters() {
		c.note("default-event", profile.Note, nil, "This machine has no hardware counters, so only the kernel's own events are counted. To see why: hwprof doctor")
	}
	if refused != nil {
		c.note("default-event", profile.Note, refused, fmt.Sprintf("The default events lack %s, which cannot be counted here. To see why: hwprof stat -e %s true",
			strings.Join(refused, ", "), refused[0]))
	}
}
