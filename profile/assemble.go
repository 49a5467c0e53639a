package profile

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/collect/sums"
	"github.com/hwprof/hwprof/sampler/event"
)

// A recording is what the metadata of one run is worked out from.
type recording struct {
	*sums.Sums
	plan    *event.Plan
	cpuWide bool
	run     *Run
}

// assemble makes a profile of sums. It reads nothing that Add changes, so it may run beside it.
func (b *Builder) assemble(summed *sums.Sums, run Run) *Profile {
	run.Format, run.Timeline = formatVersion, b.opts.Timeline.Milliseconds()
	run.Threads, run.CPUs = summed.Census.Threads, max(run.CPUs, summed.Census.CPUs)
	run.DataAddresses = summed.DataAddresses
	if b.opts.CPUWide {
		run.Threads = 1
	}
	if run.ID == "" {
		run.ID = rand.Text()
	}
	began := time.Now().UnixNano() - run.Elapsed
	labels := sums.RunLabels{Rank: run.Rank, Host: run.Host, NoPeriod: run.Source == Simulated}
	if b.opts.Labels.Run {
		labels.ID = run.ID
	}
	assembly := summed.Assemble(labels)
	assembly.Pprof.TimeNanos, assembly.Pprof.DurationNanos = began, run.Elapsed

	r := recording{Sums: summed, plan: b.plan, cpuWide: b.opts.CPUWide, run: &run}
	for i, sum := range assembly.Events {
		if b.plan.Attrs[b.plan.Events[i].Attrs[0]].Wait { // its unattributed time has rows already, with each thread's labels
			run.Events = append(run.Events, r.accountWaits(&b.plan.Events[i], sum))
			continue
		}
		e := r.account(&b.plan.Events[i], sum)
		assembly.AddUnattributed(i, schema.BelowSAV, e.Unattributed.BelowSAV)
		assembly.AddUnattributed(i, schema.Lost, e.Unattributed.Lost)
		assembly.AddUnattributed(i, schema.KernelTime, e.Unattributed.KernelTime)
		assembly.AddUnattributed(i, schema.Throttled, e.Unattributed.Throttled)
		assembly.AddUnattributed(i, schema.SkippedTicks, e.Unattributed.SkippedTicks)
		assembly.AddUnattributed(i, schema.StolenTime, e.Unattributed.StolenTime)
		run.Events = append(run.Events, e)
	}
	run.Findings = slices.Concat(r.planFindings(), r.latencyFindings(), r.coreTypeFindings(), run.Findings,
		r.waitFindings(), r.stackFindings(), r.trackingFindings(), r.traceFindings(), findingsOf(assembly.SymbolFindings()))
	run.classify()

	p := &Profile{Pprof: assembly.Pprof, Runs: []Run{run}}
	if b.annotate != nil {
		b.annotate(p, assembly.Binaries())
	}
	return p
}
