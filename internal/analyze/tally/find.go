package tally

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/sampler/event"
)

// Find returns the index of the event that a user means, or -1. The name may be
// in any letter case. It may be the event's own, with or without ".simulated" or
// "topdown.", the spec that recorded it (page-faults:sa=10), or any other name
// that the recorded CPU has for it.
func Find(events []Event, typed string) int {
	name := eventname.Parse(typed)
	spelling := cmp.Or(name.Label, name.String())
	synonyms := sync.OnceValue(func() []string { return synonymsOf(name, events[0].cpu) })
	for _, matches := range []func(Event) bool{
		func(e Event) bool { return e.Name == typed },
		func(e Event) bool { return strings.EqualFold(e.Name, typed) },
		func(e Event) bool { return strings.EqualFold(eventname.Parse(e.Name).String(), spelling) },
		func(e Event) bool { return strings.EqualFold(e.Name, spelling+schema.SimulatedSuffix) },
		func(e Event) bool { return strings.EqualFold(e.Name, schema.Topdown+"."+typed) },
		func(e Event) bool { return spelling != "" && strings.EqualFold(e.Recorded.Event.Event, spelling) },
		func(e Event) bool { // cycles:u, where user space was the default
			return e.Recorded.Scope != "" && e.Recorded.Scope == name.Levels() && strings.EqualFold(e.Name, name.Base())
		},
		func(e Event) bool { return name.Label == "" && isAnotherName(name, eventname.Parse(e.Name), synonyms) },
	} {
		i := slices.IndexFunc(events, matches)
		if i >= 0 {
			return i
		}
	}
	return -1
}

// isAnotherName reports whether two names stand for one event, at the same privilege levels.
func isAnotherName(typed, recorded eventname.Name, synonyms func() []string) bool {
	switch {
	case typed.Scope() != recorded.Scope(), typed.CoreType() != recorded.CoreType(), typed.Simulated && !recorded.Simulated:
		return false
	case recorded.Simulated:
		return eventname.SimulatedAs(typed.Base()) == recorded.Base()
	}
	isRecorded := func(name string) bool { return eventname.Alias(name) == eventname.Alias(recorded.Base()) }
	return isRecorded(typed.Base()) || slices.ContainsFunc(synonyms(), isRecorded)
}

// synonymsOf returns the names that a CPU has for an event. It loads the catalog, so it is the last resort.
func synonymsOf(name eventname.Name, cpu string) []string {
	machine, err := event.ForCPU(cpu, false)
	if err != nil || len(name.Terms) > 0 { // with a term such as cmask=1, it is another event than its name says
		return nil
	}
	id, _ := machine.Identify(name.Base()) // an unknown name has none
	return append(id.Aliases, id.Event)
}

// Index returns the index of the event with exactly that name, or -1.
func Index(events []Event, name string) int {
	return slices.IndexFunc(events, func(e Event) bool { return e.Name == name })
}

// Choices ends the message for a name that Find does not know: a likely spelling, then verb and all the names.
func Choices(events []Event, typed, verb string) string {
	var names []string
	for _, e := range events {
		names = append(names, e.Name)
	}
	hint := ""
	nearest := text.Nearest(typed, names)
	if len(nearest) > 0 && len(names) > 1 {
		hint = fmt.Sprintf(" (did you mean %s?)", nearest[0])
	}
	return fmt.Sprintf("%s; %s %s", hint, verb, strings.Join(names, ", "))
}

// LatencySum returns the index of the event that holds latency × period of the named one, or -1.
func LatencySum(events []Event, name string) int {
	// An event that a user named alike is a count or a time.
	return slices.IndexFunc(events, func(e Event) bool { return e.Name == schema.LatencyOf(name) && e.Unit == "cycles" })
}

// IsLatencySum reports whether an event is the latency × period of another.
func IsLatencySum(events []Event, name string) bool {
	count, ok := schema.LoadsOf(name)
	return ok && Index(events, count) >= 0 && LatencySum(events, count) >= 0
}
