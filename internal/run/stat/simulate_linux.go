package stat

import (
	"cmp"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/profile"
)

// simulate is one pass in the simulator. Its table has no times, since they would be the simulator's.
func (c *counter) simulate() ([]*counts.Table, error) {
	run, status, err := c.Simulator.Count(process.Command(c.Command), c.relay)
	if err != nil {
		return nil, err
	}
	if c.status = cmp.Or(c.status, status); c.events == nil {
		for _, f := range run.Findings {
			c.note(f.Rule, f.Severity, f.Events, f.Message)
		}
		if run.Caches != "" {
			c.note("caches", profile.Note, nil, "The simulated caches are "+run.Caches+". Set others with --cache.")
		}
	}
	t := &counts.Table{}
	for _, e := range run.Events {
		t.Counts = append(t.Counts, counts.Count{Name: e.Name, Scope: counts.Scope{Levels: e.Scope}, Measured: true, Value: float64(*e.Counted)})
	}
	t.Identify(c.Machine)
	c.events = t.Counts
	return []*counts.Table{t}, nil
}
