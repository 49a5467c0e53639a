package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/show/table"
	"github.com/hwprof/hwprof/profile"
)

// usualThreads is how many threads a report lists unless -n says otherwise.
const usualThreads = 8

// WriteBudget writes the elapsed time, and what the threads did in it. It writes
// nothing for a profile that knows neither.
func WriteBudget(w io.Writer, p *profile.Profile) error {
	for _, line := range budgetLines(p.Runs) {
		if _, err := fmt.Fprintln(w, line); err != nil {
			return err
		}
	}
	return nil
}

func budgetLines(runs []profile.Run) []string {
	elapsed, budget := elapsedOf(runs), counts.BudgetOf(runs)
	if elapsed == nil {
		return nil
	}
	head := "Elapsed " + briefTime(*elapsed)
	if len(runs) > 1 {
		head += " in " + text.Plural(len(runs), "run")
	}
	if budget == nil {
		return []string{head + ". The threads' time was not measured."}
	}
	threads := fmt.Sprintf("%s, %s in all", text.Plural(budget.ThreadCount, "thread"), briefTime(budget.Lifetime))
	if budget.Runs < len(runs) {
		threads += fmt.Sprintf(", measured in %d of the runs", budget.Runs)
	}
	var parts []string
	for _, part := range partsOf(budget.Times) {
		parts = append(parts, part.String())
	}
	return []string{head + ". " + threads + ":", "  " + strings.Join(parts, ", ")}
}

// elapsedOf sums the runs' elapsed time, or returns nil if one does not know it.
func elapsedOf(runs []profile.Run) *int64 {
	var sum int64
	for _, run := range runs {
		if run.Elapsed == 0 || run.Source == profile.Simulated { // whose time is not the program's
			return nil
		}
		sum += run.Elapsed
	}
	if sum == 0 {
		return nil
	}
	return &sum
}

func briefTime(ns int64) string {
	if ns <= 0 {
		return "~0" // the parts are measured to a tick or a sample
	}
	return text.Brief(float64(ns), schema.Nanoseconds, math.Round)
}

// A timePart is one way in which threads spent their lifetime.
type timePart struct {
	name     string
	ns       int64
	lifetime int64
}

func (p timePart) String() string {
	if p.ns <= 0 {
		return p.name + " " + briefTime(0)
	}
	return fmt.Sprintf("%s %s (%s)", p.name, briefTime(p.ns), text.Percent(ratio(float64(p.ns), float64(p.lifetime))))
}

// partsOf splits a lifetime into the parts to show. Where most of it is unknown, a part of 0 is no measurement,
// and is left out.
func partsOf(t profile.Times) []timePart {
	parts := []timePart{{"user and kernel", t.OnCPU, t.Lifetime}}
	if t.User != nil && t.Kernel != nil {
		parts = []timePart{{"user", *t.User, t.Lifetime}, {"kernel", *t.Kernel, t.Lifetime}}
	}
	parts = append(parts, timePart{"waiting for a CPU", t.CPUWait, t.Lifetime}, timePart{"blocked", t.Blocked, t.Lifetime})
	if !hasUnknown(t) {
		return parts
	}
	parts = slices.DeleteFunc(parts, func(p timePart) bool { return p.ns == 0 && t.Unknown > t.Lifetime/2 })
	return append(parts, timePart{"unknown", t.Unknown, t.Lifetime})
}

// hasUnknown overlooks the moment between a thread's last reading and the end of a run.
func hasUnknown(t profile.Times) bool { return t.Unknown > t.Lifetime/1000 }

// A threadLine is a thread's budget in words.
type threadLine struct{ Name, TID, Lifetime, OnCPU, User, Kernel, CPUWait, Blocked, Unknown string }

// threadLines returns the busiest threads, and how many more there were. One thread needs no list.
func (r *Report) threadLines() (lines []threadLine, more int) {
	budget := counts.BudgetOf(r.profile.Runs)
	if budget == nil || budget.ThreadCount <= budget.Runs {
		return nil, 0
	}
	threads := budget.Threads
	slices.SortStableFunc(threads, func(a, b profile.ThreadTimes) int { return cmp.Compare(b.OnCPU, a.OnCPU) })
	shown := usualThreads
	if r.opts.Limit < 0 {
		shown = len(threads)
	}
	for _, t := range threads[:min(shown, len(threads))] {
		part := func(ns *int64) string {
			if ns == nil || *ns == 0 && t.Unknown > t.Lifetime/2 {
				return "unknown"
			}
			return briefTime(*ns)
		}
		line := threadLine{
			Name: t.Name, TID: fmt.Sprint(t.TID), Lifetime: briefTime(t.Lifetime), OnCPU: part(&t.OnCPU),
			User: part(t.User), Kernel: part(t.Kernel), CPUWait: part(&t.CPUWait), Blocked: part(&t.Blocked),
		}
		if hasUnknown(t.Times) {
			line.Unknown = briefTime(t.Unknown)
		}
		lines = append(lines, line)
	}
	return lines, budget.ThreadCount - len(lines)
}

// writeThreads writes the budget of each thread, which is always of the whole run.
func (r *Report) writeThreads(w io.Writer) {
	lines, more := r.threadLines()
	if lines == nil || r.opts.Window != nil {
		return
	}
	g := table.Table{Columns: []table.Column{
		{Title: "lifetime"}, {Title: "on a CPU"}, {Title: "= user"}, {Title: "+ kernel"}, {Title: "CPU wait"}, {Title: "blocked"},
		{Title: "unknown"}, {Title: "tid"}, {Title: "thread", Left: true},
	}}
	for _, l := range lines {
		g.Add(l.Lifetime, l.OnCPU, l.User, l.Kernel, l.CPUWait, l.Blocked, l.Unknown, l.TID, l.Name)
	}
	section(w, "The threads' time:")
	g.Write(w)
	if more > 0 {
		text.Paragraph(w, "  ", text.Count(more)+" more; -n all shows those that lived longest.")
	}
}

// A budgetView is the budget on the page.
type budgetView struct {
	Lines       []string
	Threads     []threadLine
	MoreThreads int
}

func (r *Report) budgetView() budgetView {
	threads, more := r.threadLines()
	return budgetView{budgetLines(r.profile.Runs), threads, more}
}
