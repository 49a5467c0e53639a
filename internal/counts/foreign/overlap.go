package foreign

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// withoutOverlaps picks those tallies of one event that add up to its count,
// and reports each count that this leaves out.
func (s *sheet) withoutOverlaps(tallies []*tally) []*tally {
	finest := slices.MaxFunc(tallies, func(a, b *tally) int { return cmp.Compare(a.detail, b.detail) }).detail
	var parts, totals []*tally
	for _, t := range tallies {
		if t.detail == finest {
			parts = append(parts, t)
		} else {
			totals = append(totals, t)
		}
	}
	parts, repeats := withoutRepeats(parts)
	parts, nested := outermostCgroups(parts)
	totals, _ = withoutRepeats(totals)
	totals, _ = outermostCgroups(totals)

	name, sum := parts[0].name, sumOf(parts)
	events := []string{name}
	repeats = measured(repeats)
	if len(repeats) > 0 {
		// perf prints an event once for each group that needs it; such rows differ by multiplexing alone.
		severity := profile.Note
		used := map[work]float64{}
		for _, t := range slices.Concat(parts, nested) {
			used[t.work()] = t.sum.value
		}
		if slices.ContainsFunc(repeats, func(t *tally) bool { return differ(t.sum.value, used[t.work()], 0.1) }) {
			severity = profile.Warning
		}
		s.report(severity, events, "%s stands in several rows for the same work. The one that was longest on a counter is used "+
			"(line %d); left out: %s. Different events need different names, and different runs different files.",
			text.Safe(name), parts[0].line, describe(repeats))
	}
	nested = measured(nested)
	if len(nested) > 0 {
		s.report(profile.Note, events, "%s was counted in cgroups that lie inside one another. Only the outer ones are summed; left out: %s.",
			text.Safe(name), describe(nested))
	}
	if len(measured(totals)) > 0 && differ(sumOf(totals), sum, 0.01) && math.Abs(sumOf(totals)-sum) > rounding(parts[0]) {
		s.report(profile.Warning, events, "The total of %s on line %d is %s, but its parts add up to %s. The total is left out; rows may be missing.",
			text.Safe(name), totals[0].line, text.Count(sumOf(totals)), text.Count(sum))
	}
	return parts
}

// rounding is how far the printed parts of a count may be from their total by rounding alone.
func rounding(t *tally) float64 {
	switch t.unit {
	case "":
		return 0
	case counts.Nanoseconds:
		return 1e6
	}
	return 1
}

func differ(a, b, share float64) bool { return math.Abs(a-b) > share*max(a, b) }

func sumOf(tallies []*tally) (sum float64) {
	for _, t := range tallies {
		sum += t.sum.value
	}
	return sum
}

func measured(tallies []*tally) []*tally {
	return slices.DeleteFunc(slices.Clone(tallies), func(t *tally) bool { return !t.sum.measured })
}

func describe(tallies []*tally) string {
	var items []string
	for _, t := range tallies[:min(len(tallies), mostNamed)] {
		items = append(items, fmt.Sprintf("line %d (%s)", t.line, text.Count(t.sum.value)))
	}
	return listed(items, len(tallies))
}

// withoutRepeats keeps, of the tallies that cover the same work, the one that was longest on a counter.
func withoutRepeats(tallies []*tally) (kept, repeats []*tally) {
	index := map[work]int{}
	for _, t := range tallies {
		i, seen := index[t.work()]
		switch {
		case !seen:
			index[t.work()], kept = len(kept), append(kept, t)
		case t.share() > kept[i].share()+1e-9:
			kept[i], repeats = t, append(repeats, kept[i])
		default:
			repeats = append(repeats, t)
		}
	}
	return kept, repeats
}

// outermostCgroups sets apart as nested the tallies whose work another one includes: that of a cgroup above, or of
// the whole machine.
func outermostCgroups(tallies []*tally) (outer, nested []*tally) {
	counted := map[work]bool{}
	for _, t := range measured(tallies) {
		counted[t.work()] = true
	}
	for _, t := range tallies {
		inside := t.cgroup != "" && counted[work{t.box, ""}]
		for dir := t.work().cgroup; len(dir) > 1 && !inside; {
			dir = path.Dir(dir)
			inside = counted[work{t.box, dir}]
		}
		if inside {
			nested = append(nested, t)
		} else {
			outer = append(outer, t)
		}
	}
	return outer, nested
}

// A work is what a tally covers: one box of a PMU, in one cgroup. Either may be empty, for all.
type work struct{ box, cgroup string }

func (t *tally) work() work {
	if t.cgroup == "" {
		return work{t.box, ""}
	}
	return work{t.box, path.Clean("/" + t.cgroup)}
}
