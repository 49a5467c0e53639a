//go:build amd64 || arm64

package doctor

import (
	"fmt"

	"github.com/hwprof/hwprof/internal/base/text"
)

// A measurement is one run of a workload under one event.
type measurement struct {
	refused error
	// heldBack says how the kernel kept the event from seeing all of the run.
	heldBack string
	value    uint64  // the count, or the samples' estimate
	inLoop   float64 // the share of the samples that lie in the workload's loop
	standIn  string  // what the event counts, where that is not quite what its name says
}

// minInLoop leaves room for samples in the worker's own code.
const minInLoop = 0.9

func (s subject) bounds() (low, high uint64) {
	return uint64(s.within.low * float64(s.expected)), uint64(s.within.high * float64(s.expected))
}

func (s subject) judge(m measurement, sampled bool) *Outcome {
	switch {
	case m.refused != nil:
		return &Outcome{Verdict: Unavailable, Reason: m.refused.Error()}
	case m.heldBack != "":
		return &Outcome{Verdict: Inconclusive, Reason: m.heldBack}
	}
	low, high := s.bounds()
	verb, advice := "counts", "do not trust it here"
	if sampled {
		low -= s.period // the events after the last overflow have no sample
		verb, advice = "has samples that stand for", "do not trust its profiles here"
	}
	o := &Outcome{Verdict: Wrong, Value: &m.value}
	switch {
	case m.value == 0 && sampled:
		o.Verdict, o.Reason = Nothing, "opens, but gives no samples; its profiles here would be empty"
	case m.value == 0:
		o.Verdict, o.Reason = Nothing, "opens, but counts nothing; a 0 from it here does not mean that nothing happened"
	case m.value < low || m.value > high:
		if m.standIn != "" {
			advice = "on this CPU it is measured as " + m.standIn
		}
		o.Reason = fmt.Sprintf("%s %.3g times the %s that happened; %s", verb, float64(m.value)/float64(s.expected), text.Count(s.expected), advice)
	case sampled && m.inLoop < minInLoop:
		o.Reason = fmt.Sprintf("has only %.0f%% of its samples in the loop that causes it; %s", 100*m.inLoop, advice)
	default:
		o.Verdict = Passed
	}
	return o
}
