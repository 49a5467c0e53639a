package run

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/input/simulate"
	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/internal/run/planning"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
)

// NewSimulator returns a simulator for a request's events and metrics on this
// machine's caches, or those that cache gives.
func NewSimulator(r planning.Request, cache string, callers bool) (*simulate.Simulator, error) {
	specs, err := event.Parse(r.Events...)
	if err != nil {
		return nil, err
	}
	return simulate.New(simulate.Options{Specs: specs, Metrics: r.Metrics, Cache: cache, Root: os.DirFS("/"), Callers: callers})
}

// simulatedPasses returns one pass, as the simulator counts every event at once.
func (r *recorder) simulatedPasses() ([]pass, error) {
	switch {
	case len(r.Command) == 0:
		return nil, simulate.ErrNoProgram
	case r.Labels.TID || r.Labels.CPU:
		return nil, errors.New("the simulator runs all threads on one core and does not keep them apart; use --labels pid, or leave out --simulate")
	case r.Sampler.CallGraph != "" && r.Sampler.CallGraph != sampler.NoCallGraph:
		return nil, errors.New("the simulator follows calls by itself; leave out --call-graph, or make it none")
	}
	runs := 0
	return []pass{func(keep func(*profile.Profile)) error {
		runs++
		return r.simulate(runs > 1, keep)
	}}, nil
}

func (r *recorder) simulate(again bool, keep func(*profile.Profile)) error {
	builder := profile.NewBuilder(r.Simulator.Plan(), profile.Options{Symbols: r.symbols, Labels: r.Labels, Prefetch: true})
	start := time.Now()
	result, err := r.Simulator.Run(process.Command(r.Command), r.relay, builder.Add)
	r.status = cmp.Or(r.status, result.Status)
	if err != nil {
		return err
	}
	run := r.newRun(profile.Simulated)
	run.Elapsed, run.Caches, run.Findings = int64(result.Elapsed), r.Simulator.Caches(), result.Findings
	if again { // once is enough
		run.Findings = slices.DeleteFunc(run.Findings, func(f profile.Finding) bool { return f.Rule == simulate.RuleSlowdown })
	}
	if run.CallGraph = string(sampler.NoCallGraph); result.HasCallers {
		run.CallGraph = "simulated"
	}
	p := builder.Finish(run)
	p.Pprof.TimeNanos = start.UnixNano()
	p.Runs[0].Threads = 0 // callgrind does not tell
	keep(p)
	return nil
}
