package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/show/table"
	"github.com/hwprof/hwprof/profile"
)

// WriteEvents writes for each event samples × SAV × scale = estimate, beside
// its count and what of that no sample explains.
func WriteEvents(w io.Writer, p *profile.Profile) error {
	out := bufio.NewWriter(w)
	events := tally.Events(p)
	writeAccounts(out, p.Runs, tally.Accounts(p, events), events)
	return out.Flush()
}

// An accountLine is one line of the table of events, in words.
type accountLine struct {
	Name, Samples, SAV, Scale, Estimate string
	Counted, Kind, Unattributed         string
	// Explained is the estimate as a share of the count, or 0 without one.
	Explained float64
}

func writeAccounts(w io.Writer, runs []profile.Run, accounts []tally.Account, events []tally.Event) {
	g := table.Table{Columns: []table.Column{
		{Title: "event", Left: true}, {Title: "samples"}, {Title: "× SAV"}, {Title: "× scale"}, {Title: "= estimate"},
		{Title: "counted"}, {Left: true}, {Title: "unattributed", Left: true},
	}}
	if !slices.ContainsFunc(accounts, func(a tally.Account) bool { return !a.Plain }) {
		g.Columns[4].Title = "total"
	}
	for _, a := range accounts {
		for _, l := range accountLines(a) {
			g.Add(l.Name, l.Samples, l.SAV, l.Scale, l.Estimate, l.Counted, l.Kind, l.Unattributed)
		}
	}
	g.Write(w)
	for _, remark := range remarks(runs, accounts, events) {
		text.Paragraph(w, "  ", remark)
	}
}

// accountLines gives a line for the event, and one more for each SAV if it had several.
func accountLines(a tally.Account) []accountLine {
	l := accountLine{Name: a.Name}
	if a.Unit == schema.Nanoseconds {
		l.Name += " (ns)"
	} else if a.Unit != "count" && a.Unit != "" {
		l.Name += " (" + a.Unit + ")"
	}
	switch {
	case a.NeverRan:
		l.Counted = notMeasured // the causes differ, and a finding gives the one that applies
		return []accountLine{l}
	case a.Kind == profile.KindSimulated:
		l.Counted, l.Kind, l.Explained = text.Count(a.Attributed), "simulated", 1
		if a.Counted != nil {
			l.Counted = text.Count(*a.Counted)
		}
		return []accountLine{l}
	case a.Plain:
		l.Estimate = text.Count(a.Attributed)
		return []accountLine{l}
	}
	l.multiply(a.Event)
	if a.Mechanism == profile.BySwitch { // waits are summed, not multiplied
		l.SAV, l.Scale, l.Estimate = "", "", text.Count(a.Attributed)
	}
	l.Counted = "no count"
	if a.Counted != nil {
		l.Counted = text.Count(*a.Counted)
		l.Kind = strings.ReplaceAll(string(a.CountKind), "_", " ")
		l.Explained = ratio(float64(a.Attributed), float64(*a.Counted))
		l.Unattributed = gapOf(a)
		if a.Samples == 0 && *a.Counted > 0 && a.Mechanism != profile.BySwitch {
			l.Estimate = "never sampled"
		}
	}
	if a.Samples == 0 && a.CountKind == profile.Exact && a.Counted != nil && *a.Counted == 0 {
		l.Estimate = "0"
	}
	lines := []accountLine{l}
	for _, part := range a.BySAV {
		if len(a.BySAV) > 1 && !part.NeverRan {
			lines[0].SAV, lines[0].Scale = "", ""
			l := accountLine{Name: "  of which"}
			l.multiply(part)
			lines = append(lines, l)
		}
	}
	if a.Throttling.Restored > 0 {
		lines = append(lines, accountLine{Name: "  + throttled", Estimate: restoredMark + text.Count(a.Throttling.Restored)})
	}
	return lines
}

func (l *accountLine) multiply(e profile.Event) {
	l.Samples, l.Scale, l.Estimate = text.Count(e.Samples), text.Trimmed(e.Scale, 6), text.Count(e.Attributed)
	switch {
	case e.SAV != nil:
		l.SAV = text.Count(*e.SAV)
	case e.Samples > 0:
		l.SAV = "mean " + meanPeriod(counts.Periods(e)/float64(e.Samples))
	}
	if e.Samples == 0 {
		l.Estimate = "no samples"
	}
}

// meanPeriod keeps enough digits for the product to come out.
func meanPeriod(period float64) string {
	if period < 1000 {
		return text.Trimmed(period, 3)
	}
	return text.Count(period)
}

// gapOf says how much of the count no sample explains, and why.
func gapOf(a tally.Account) string {
	inRows := a.Attributed + a.Throttling.Restored
	if inRows > *a.Counted {
		return "none: the estimate is " + text.Count(inRows-*a.Counted) + " higher"
	}
	if inRows == *a.Counted {
		return "none"
	}
	var causes []string
	for _, cause := range []struct {
		name  string
		count uint64
	}{
		{schema.Lost, a.Unattributed.Lost}, {schema.Throttled, a.Unattributed.Throttled}, {schema.KernelTime, a.Unattributed.KernelTime},
		{schema.NoStack, a.Unattributed.NoStack}, {schema.IdleThreads, a.Unattributed.IdleThreads},
		{schema.StolenTime, a.Unattributed.StolenTime}, {schema.SkippedTicks, a.Unattributed.SkippedTicks}, {schema.BelowSAV, a.Unattributed.BelowSAV},
	} {
		if cause.count > 0 {
			causes = append(causes, text.Count(cause.count)+" "+strings.Trim(cause.name, "[]"))
		}
	}
	gap := *a.Counted - inRows
	if len(causes) == 0 {
		causes = []string{text.Count(gap)}
	}
	return fmt.Sprintf("%s: %s", text.Percent(float64(gap)/float64(*a.Counted)), strings.Join(causes, ", "))
}

// remarks explains the lines of the table that are not plain products.
func remarks(runs []profile.Run, accounts []tally.Account, events []tally.Event) []string {
	var remarks, paced []string
	simulated := false
	for _, a := range accounts {
		if a.Kind == profile.KindSimulated && !simulated {
			simulated = true
			remark := "Simulated counts are whole, not sampled, so they have no interval."
			i := slices.IndexFunc(runs, func(run profile.Run) bool { return run.Caches != "" })
			if i >= 0 {
				remark += " Caches: " + runs[i].Caches + "."
			}
			remarks = append(remarks, remark)
		}
		if a.Mechanism == profile.BySwitch {
			remarks = append(remarks, a.Name+" adds up each thread's time off the CPU, so it can exceed the run's length. Its samples are waits.")
		}
		if a.Freq > 0 && a.SAV == nil {
			rate := text.Count(a.Freq) + " Hz"
			if !slices.Contains(paced, rate) {
				paced = append(paced, rate)
			}
		}
		cycles := tally.LatencySum(events, a.Name)
		if cycles < 0 {
			continue
		}
		switch {
		case finding.Stored(runs, rule.LoadLatency): // which says it
		case a.Mechanism == profile.ByIBS:
			remarks = append(remarks, a.Name+" counts only loads that missed L1, the only ones that IBS times.")
		default:
			remarks = append(remarks, a.Name+" counts the loads that the CPU picked at random to time, not all loads: trust its shares and means, and do not compare it with other load events.")
		}
		if a.Attributed > 0 {
			remarks = append(remarks, fmt.Sprintf("%s has a mean latency of %.1f cycles.", a.Name, events[cycles].Attributed.Value/float64(a.Attributed)))
		}
	}
	if len(paced) > 0 {
		remarks = append(remarks, "A mean SAV is of periods that the kernel varied, to sample at "+strings.Join(paced, " or ")+".")
	}
	return remarks
}
