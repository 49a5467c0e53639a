package run

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/internal/input/simulate"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
)

// NewSimulator returns a simulator for a request's events and metrics on this
// machine's caches, or those that cache gives.
func NewSimulator(r Request, cache string, tool simulate.Tool, callers bool) (*simulate.Simulator, error) {
	specs, err := event.Parse(r.Events...)
	if err != nil {
		return nil, err
	}
	o := simulate.Options{Specs: specs, Cache: cache, Root: os.DirFS("/"), Callers: callers, Tool: tool}
	for _, m := range r.Metrics {
		o.Metrics = append(o.Metrics, simulate.Metric{Name: m.Name, Events: m.Events()})
	}
	return simulate.New(o)
}

// A simulatorSource runs the program under valgrind, which counts every event at once.
type simulatorSource struct {
	*runner
}

func (s *simulatorSource) run(_ context.Context, to sink) (*interval, error) {
	cmd, err := s.newCommand()
	if err != nil {
		return nil, err
	}
	p := s.newInterval(profile.Simulated, time.Now())
	result, err := s.Simulator.Run(cmd, s.relay, to.begin(s.Simulator.Plan()))
	s.status = cmp.Or(s.status, result.Status)
	if err != nil {
		return nil, err
	}
	p.End, p.incomplete = endOf(result.State), result.Incomplete
	p.Elapsed, p.Caches, p.Threaded = int64(result.Elapsed), s.Simulator.Caches(), result.Threaded
	p.readings = []account.Readings{{Attrs: result.Counts}}
	p.CallGraph = string(sampler.NoCallGraph)
	if result.HasCallers {
		p.CallGraph = "simulated"
	}
	for _, f := range result.Findings {
		p.Findings = append(p.Findings, storedFinding(f))
	}
	return p, nil
}
