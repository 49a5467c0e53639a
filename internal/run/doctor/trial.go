package doctor

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/table"
)

// A Verdict says what a figure is worth.
type Verdict string

// The verdicts.
const (
	Passed       Verdict = "ok"
	Nothing      Verdict = "nothing" // the event opens, and stays at 0
	Wrong        Verdict = "wrong"
	Inconclusive Verdict = "inconclusive" // the kernel held the event back
	Unavailable  Verdict = "unavailable"
)

// A Trial is one event on the workload whose count of it is known.
type Trial struct {
	Name     string `json:"name"`
	Event    string `json:"event"` // what the name stands for on this machine
	CoreType string `json:"core_type,omitempty"`
	Workload string `json:"workload"`
	// A true figure lies from Low to High.
	Expected uint64 `json:"expected"`
	Low      uint64 `json:"low"`
	High     uint64 `json:"high"`

	Counting *Outcome `json:"counting"` // nil for an event that exists only as samples
	Sampling *Outcome `json:"sampling"`
}

// An Outcome is what counting or sampling gave.
type Outcome struct {
	Verdict Verdict `json:"verdict"`
	Value   *uint64 `json:"value"` // nil when not measured
	Reason  string  `json:"reason,omitempty"`
}

func (t Trial) has(verdicts ...Verdict) bool {
	return t.Counting != nil && slices.Contains(verdicts, t.Counting.Verdict) || slices.Contains(verdicts, t.Sampling.Verdict)
}

func (t Trial) failed() bool { return t.has(Nothing, Wrong) }

func (t Trial) title() string {
	if t.CoreType == "" {
		return text.Safe(t.Name)
	}
	return text.Safe(t.Name + " on " + t.CoreType)
}

// reason says why a trial did not pass. A fault in counting comes first, since the samples come from the same
// counter.
func (t Trial) reason() string {
	return cmp.Or(cmp.Or(t.Counting, t.Sampling).Reason, t.Sampling.Reason)
}

// cells returns the figure and the verdict.
func (o *Outcome) cells() []string {
	switch {
	case o == nil:
		return []string{"-", ""}
	case o.Value == nil:
		return []string{"-", string(o.Verdict)}
	}
	return []string{text.Count(*o.Value), string(o.Verdict)}
}

func writeTrials(w io.Writer, trials []Trial) {
	figures := table.Table{Columns: []table.Column{
		{Title: "event", Left: true}, {Title: "expected"}, {Title: "counted"}, {}, {Title: "sampled"}, {}, {Left: true},
	}}
	var reasons []string
	events := map[string][]string{} // by reason
	for _, t := range trials {
		if t.has(Passed, Nothing, Wrong, Inconclusive) {
			cells := slices.Concat([]string{t.title(), text.Count(t.Expected)}, t.Counting.cells(), t.Sampling.cells())
			if t.Event != t.Name {
				cells = append(cells, t.Event)
			}
			figures.Add(cells...)
		}
		reason := t.reason()
		events[reason] = append(events[reason], t.title())
		if reason != "" && len(events[reason]) == 1 {
			reasons = append(reasons, reason)
		}
	}
	figures.Write(w)
	for _, reason := range reasons {
		fmt.Fprintln(w)
		text.Paragraph(w, "", strings.Join(events[reason], ", ")+": "+reason)
	}
	fmt.Fprintln(w, "\n"+countVerdicts(trials))
}

func countVerdicts(trials []Trial) string {
	var passed, failed int
	for _, t := range trials {
		switch {
		case t.failed():
			failed++
		case !t.has(Inconclusive, Unavailable):
			passed++
		}
	}
	return fmt.Sprintf("Of %s, %d passed, %d failed and %d could not be tested in full.",
		text.Plural(len(trials), "event"), passed, failed, len(trials)-passed-failed)
}
