package profile

import (
	"fmt"
	"math"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/collect/sums"
	"github.com/hwprof/hwprof/sampler/event"
)

// accountWaits is account for WAIT, whose count is the sum of the waits. Its samples are those that have a stack.
func (r *recording) accountWaits(e *event.Event, sum sums.EventSum) Event {
	out := r.describe(e)
	out.SAV, out.Scale, out.Samples = nil, 1, sum.Samples
	out.Unattributed = Unattributed{NoStack: r.Waits.NoStack, Lost: r.Waits.Lost, IdleThreads: r.Waits.Idle}
	out.Attributed = sum.Attributed - out.Unattributed.Total()
	out.Counted, out.CountKind = &sum.Attributed, Exact
	if r.Waits.Blind > 0 || out.Lost > 0 || len(r.droppedPrograms()) > 0 {
		out.CountKind = LowerBound
	}
	return out
}

// waitFindings say which waits have no line, and why.
func (r *recording) waitFindings() (findings []Finding) {
	for i, e := range r.run.Events {
		if e.Mechanism != BySwitch {
			continue
		}
		add := func(rule rule.Rule, severity Severity, format string, args ...any) {
			findings = append(findings, Finding{Rule: rule.ID(), Severity: severity, Events: []string{e.Name}, Message: fmt.Sprintf(format, args...)})
		}
		brief := func(nanoseconds uint64) string {
			return text.Brief(float64(nanoseconds), schema.Nanoseconds, math.Round)
		}
		waits, attr := &r.Waits, &r.plan.Attrs[r.plan.Events[i].Attrs[0]]
		if waits.Blind > 0 || e.Lost > 0 {
			add(rule.WaitsLost, Warning, "%s is a lower bound: it leaves out %s of the run, in which a ring was full and the kernel dropped %s. "+
				"Record again with a larger --ring-size.", e.Name, brief(waits.Blind), text.Plural(e.Lost, "record"))
		}
		if attr.SwitchesOnly && waits.NoStack > 0 {
			severity := Note
			if waits.NoStack > e.Attributed {
				severity = Warning
			}
			add(rule.WaitStacks, severity, "%s of %s has no line, since an ordinary user gets stacks only for long blocked waits. "+
				"For the rest, use sudo, CAP_PERFMON or kernel.perf_event_paranoid=1.", brief(waits.NoStack), e.Name)
		}
		if waits.IdleThreads > 0 {
			add(rule.IdleThreads, Note, "%s only sat idle, for %s in all. That is in no row and no share; go tool pprof -focus='idle threads' -top -lines -cum PROFILE shows where.",
				text.Plural(waits.IdleThreads, "thread"), brief(waits.Idle))
		}
		const worthSaying = 0.1
		if !attr.SwitchesOnly && float64(waits.Cut) > worthSaying*float64(e.Attributed) {
			add(rule.Truncated, Note, "%s of %s has call stacks that end in %s, since frequent or short waits copy little of the stack. "+
				"For whole stacks, record with a larger --stack-size, such as 32K.", brief(waits.Cut), e.Name, schema.Truncated)
		}
	}
	return findings
}
