package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

const (
	// Counters start and stop a few instructions apart, and most count a
	// little more or less than their names say.
	subsetSlack, identitySlack = 1.02, 1.10
	startSlack                 = 2000
	// grossGap is the ratio from which a broken identity cannot be the loads
	// that fall between its events' definitions.
	grossGap = 1.5
)

// A scope holds measured counts that cover the same part of the work.
type scope struct {
	*audit
	counts []counts.Count
	byKey  map[string]counts.Count
}

func newScope(a *audit, part *counts.Table) scope {
	s := scope{a, part.Counts, map[string]counts.Count{}}
	for _, c := range slices.Backward(part.Counts) {
		if c.Measured {
			for _, key := range keys(c) {
				s.byKey[key] = c
			}
			// Where no CPU says otherwise, the portable names mean retired loads.
			if name, ok := portable[key(c.Name)]; ok && a.machine.CPU == "" && part.Origin == counts.Plain {
				s.byKey[key(name)] = c
			}
		}
	}
	return s
}

// key folds the spellings of a name: likwid writes dots as underscores.
func key(name string) string { return strings.ToUpper(strings.ReplaceAll(name, ".", "_")) }

func keys(c counts.Count) []string {
	all := []string{key(c.Name)}
	if c.Event != "" {
		all = append(all, key(c.Event))
	}
	for _, alias := range c.Aliases {
		all = append(all, key(alias))
	}
	return all
}

// find returns the count for a term: names separated by '|'.
func (s scope) find(term string) (counts.Count, bool) {
	for name := range strings.SplitSeq(term, "|") {
		if c, ok := s.byKey[key(name)]; ok {
			return c, true
		}
	}
	return counts.Count{}, false
}

// present returns the distinct counts that the table has for some terms.
func (s scope) present(terms []string) (found []counts.Count) {
	for _, term := range terms {
		if c, ok := s.find(term); ok && !slices.Contains(names(found), c.Name) {
			found = append(found, c)
		}
	}
	return found
}

// subsets checks that no part is above its whole.
func (s scope) subsets() {
	for _, chain := range nested {
		if !chain.cpus.match(s.machine) {
			continue
		}
		members := s.present(chain.events)
		for i, part := range members {
			// One finding for each part: against the nearest whole that it exceeds.
			for _, whole := range slices.Backward(members[:i]) {
				if s.subset([]counts.Count{part}, whole) {
					break
				}
			}
		}
	}
}

func (s scope) subset(parts []counts.Count, whole counts.Count) (broken bool) {
	sum := s.sum(parts)
	if !sum.exceeds(s.figure(whole).times(subsetSlack).withStartSlack()) {
		return false
	}
	about := append(slices.Clone(parts), whole)
	said := slices.ContainsFunc(s.findings, func(f profile.Finding) bool {
		return f.Rule == rule.Subset.ID() && slices.Equal(f.Events, names(about))
	})
	if !said {
		s.add(rule.Subset, profile.Error, about,
			"%s (%s) is above %s (%s), which it is a part of, by more than sampling error explains. One of them is wrong.%s To count them exactly: %s",
			strings.Join(names(parts), " + "), text.About(sum.value), whole.Name, text.About(whole.Value), s.errata(about), s.recount(about))
	}
	return true
}

// identities checks that each whole equals the sum of its parts.
func (s scope) identities() {
	for _, id := range sums {
		whole, ok := s.find(id.whole)
		if !ok || !id.cpus.match(s.machine) {
			continue
		}
		parts := s.present(id.parts)
		if len(parts) < len(id.parts) {
			if len(parts) > 1 {
				s.subset(parts, whole)
			}
			continue
		}
		left, right := s.figure(whole), s.sum(parts)
		if !left.exceeds(right.times(identitySlack).withStartSlack()) && !right.exceeds(left.times(identitySlack).withStartSlack()) {
			continue
		}
		severity := profile.Warning
		if max(left.value, right.value) > grossGap*min(left.value, right.value) {
			severity = profile.Error
		}
		about := append([]counts.Count{whole}, parts...)
		s.add(rule.Identity, severity, about, "%s, but %s is %s against %s for %s.%s To count them exactly: %s",
			id.says, whole.Name, text.About(left.value), text.About(right.value), strings.Join(names(parts), " + "), s.errata(about), s.recount(about))
	}
}

// errata returns a sentence on the CPU's known faults in these events, if any.
func (a *audit) errata(about []counts.Count) string {
	var ids []string
	for _, c := range about {
		ids = append(ids, c.Errata...)
	}
	if a.machine.CPU == "" && a.table.Origin != counts.Recorded && a.table.Origin != counts.Stat {
		return " Add --cpu to see whether that CPU has errata for them."
	}
	if len(ids) == 0 {
		return ""
	}
	slices.Sort(ids)
	return fmt.Sprintf(" This CPU has errata for these events (%s): see its specification update.", strings.Join(slices.Compact(ids), ", "))
}

// overlaps warns against adding the causes of stalls.
func (s scope) overlaps() {
	for _, group := range overlapping {
		causes := s.present(group.causes)
		if len(causes) < 2 {
			continue
		}
		message := fmt.Sprintf("%s overlap, since one cycle can stall for several causes: do not add them.", text.List(names(causes)))
		if total, ok := s.find(group.total); ok {
			sum := s.sum(causes).value
			if sum > total.Value {
				message += fmt.Sprintf(" They sum to %s, more than %s (%s).", text.About(sum), total.Name, text.About(total.Value))
			}
			if all, ok := s.find(cycles); ok && all.Value > 0 {
				message += fmt.Sprintf(" Stalled cycles are %s of unhalted cycles. Cycles minus instructions is not stall time, and halted is not stalled.", text.PercentInProse(total.Value/all.Value))
			}
		}
		s.add(rule.Overlap, profile.Note, causes, "%s", message)
	}
}
