package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/text"
)

// An event is a sample type that both sides measured.
type event struct {
	name, unit string
	base, next *series
	// noise is that of its rows.
	noise noise
	// withoutLines is set where the runs charge it to different instructions.
	withoutLines bool
	// A top-down category has the root of its tree, and the inputs that its noise follows from.
	root   *event
	inputs []input

	total change
	focus *change // nil without a focus
}

// commonEvents pairs the sample types by name, and returns the names of the others too.
func commonEvents(base, next []*series) (events []*event, lonely [2][]string, err error) {
	for _, b := range base {
		i := slices.IndexFunc(next, func(n *series) bool { return n.Name == b.Name })
		switch {
		case i < 0:
			lonely[0] = append(lonely[0], b.Name)
		case b.simulated() != next[i].simulated():
			return nil, lonely, errSimulated(b.Name, b.Name)
		case b.Unit != next[i].Unit:
			return nil, lonely, fmt.Errorf("the base has %s in %s and the new profile has it in %s; record both with the same event", b.Name, b.Unit, next[i].Unit)
		default:
			events = append(events, newEvent(b, next[i]))
		}
	}
	for _, n := range next {
		if !slices.ContainsFunc(events, func(e *event) bool { return e.name == n.Name }) {
			lonely[1] = append(lonely[1], n.Name)
		}
	}
	if len(events) > 0 {
		return events, lonely, nil
	}
	if len(base) > 0 && len(next) > 0 && base[0].simulated() != next[0].simulated() {
		return nil, lonely, fmt.Errorf("the profiles have no common event: %w", errSimulated(text.FirstFew(lonely[0]), text.FirstFew(lonely[1])))
	}
	return nil, lonely, fmt.Errorf("the profiles have no common event: the base measured %s and the new one %s; record both with the same flags",
		listOrNothing(lonely[0]), listOrNothing(lonely[1]))
}

func errSimulated(base, next string) error {
	return fmt.Errorf("the base has %s and the new profile %s, and a measured event cannot be compared with a simulated one; record both with --simulate, or neither", base, next)
}

func listOrNothing(names []string) string {
	if len(names) == 0 {
		return "nothing"
	}
	return strings.Join(names, ", ")
}

func newEvent(base, next *series) *event {
	e := &event{name: base.Name, unit: base.Unit, base: base, next: next, noise: noNoise}
	switch {
	case base.plain || next.plain:
		e.noise = unknownNoise
	case base.sampled || next.sampled:
		e.noise = poissonNoise
	}
	e.total = change{base.total, next.total, e.noise}
	if e.exact() {
		e.total.noise = noNoise
	}
	return e
}

// exact reports whether both totals are counts, not estimates.
func (e *event) exact() bool { return !e.base.inexact && !e.next.inexact }

func (e *event) throttled() bool { return e.base.Recorded.Throttled+e.next.Recorded.Throttled > 0 }

// lowerBound reports whether a part of the work went uncounted on either side.
func (e *event) lowerBound() bool { return e.base.Recorded.LowerBound || e.next.Recorded.LowerBound }

// findEvent returns the common event that a user means.
func (c *Comparison) findEvent(name string) (*event, error) {
	var common []tally.Event
	for _, e := range c.events {
		common = append(common, e.next.Event)
	}
	i := tally.Find(common, name)
	if i < 0 {
		return nil, fmt.Errorf("%q is not an event that both profiles measured%s", name, tally.Choices(common, name, "they share"))
	}
	return c.events[i], nil
}
