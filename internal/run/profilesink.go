package run

import (
	"fmt"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/annotate"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
	"github.com/hwprof/hwprof/symbolize"
)

// ProfileOptions say how record and import make a profile, and where it goes.
type ProfileOptions struct {
	Labels     profile.Labels
	Timeline   time.Duration
	SymbolDirs []string
	Blame      profile.Blame // BlameSampled keeps the addresses that interrupts named
	Output     Output
}

func (o *ProfileOptions) validate() error {
	if o.Timeline < 0 || o.Timeline%time.Millisecond != 0 {
		return fmt.Errorf("--timeline %v is not a whole number of milliseconds; give a step such as 10ms", o.Timeline)
	}
	return nil
}

// A profileSink is the sink that makes a profile of each run.
type profileSink struct {
	options  profile.Options
	annotate func(*profile.Profile, annotate.Binaries)
	builder  *profile.Builder
	profiles []*profile.Profile
}

func newProfileSink(o ProfileOptions, symbols *symfile.Symbolizer, wholeCPUs bool) *profileSink {
	return &profileSink{annotate: o.annotate, options: profile.Options{
		Symbols: (*symbolize.Symbolizer)(symbols), Labels: o.Labels, Timeline: o.Timeline, CPUWide: wholeCPUs, Prefetch: true,
	}}
}

func (pr *profileSink) begin(plan *event.Plan) func(record.Record) {
	pr.builder = profile.NewBuilder(plan, pr.options)
	pr.builder.Annotate(pr.annotate)
	return pr.builder.Add
}

func (pr *profileSink) endInterval(p *interval) error {
	pr.profiles = append(pr.profiles, p.stamp(pr.builder.Finish(p.Run)))
	return nil
}

// stamp adds to an interval's profile what the builder cannot tell from the records.
func (p *interval) stamp(made *profile.Profile) *profile.Profile {
	if !p.start.IsZero() {
		made.Pprof.TimeNanos = p.start.UnixNano()
	}
	run := &made.Runs[0]
	if run.Source == profile.Simulated {
		run.Threads = 0 // the simulator's records show one thread for each process, whatever it had
	}
	for i, e := range run.Events {
		if p.incomplete && e.Counted != nil {
			run.Events[i].CountKind = profile.LowerBound
		}
	}
	return made
}
