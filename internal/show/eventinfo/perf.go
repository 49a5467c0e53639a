package eventinfo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// perfCommand returns the perf command that opens the plan's attrs.
func perfCommand(plan *event.Plan, callGraph string) string {
	words := []string{"perf", "stat"}
	if slices.ContainsFunc(plan.Attrs, func(a event.Attr) bool { return a.Period != 0 || a.Freq != 0 }) {
		words[1] = "record"
	}
	if !slices.ContainsFunc(plan.Attrs, func(a event.Attr) bool { return a.Ops != record.OpSPE }) {
		callGraph = NoCallGraph // SPE has no stacks
	}
	switch callGraph {
	case NoCallGraph:
	case "auto": // perf cannot choose, and this is the most that auto copies
		words = append(words, "--call-graph", "dwarf,32768")
	default:
		words = append(words, "--call-graph", callGraph)
	}
	if slices.ContainsFunc(plan.Attrs, func(a event.Attr) bool { return a.Ops.HasData() }) {
		words = append(words, "-d", "-W")
	}
	if slices.ContainsFunc(plan.Attrs, func(a event.Attr) bool { return a.Ops == record.OpIBS || a.Ops == record.OpIBSFetch }) {
		words = append(words, "--raw-samples")
	}
	if plan.WaitAttr() >= 0 {
		words = append(words, "--switch-events")
	}
	// perf's watchpoints take their rate from the command line.
	i := slices.IndexFunc(plan.Attrs, func(a event.Attr) bool { return a.BreakpointType != 0 })
	if i >= 0 {
		if a := plan.Attrs[i]; a.Period != 0 {
			words = append(words, "-c", fmt.Sprint(a.Period))
		} else if a.Freq != 0 {
			words = append(words, "-F", fmt.Sprint(a.Freq))
		}
	}
	var groups [][]string
	for _, a := range plan.Attrs {
		if !a.Follows {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], perfEvent(a))
	}
	for _, group := range groups {
		if len(group) > 1 {
			group[0] = "{" + strings.Join(group, ",") + "}"
		}
		words = append(words, "-e", group[0])
	}
	return text.Command(words...)
}

func perfEvent(a event.Attr) string {
	if a.Wait {
		return "context-switches/period=1/"
	}
	modifiers := strings.Repeat("p", a.Precise)
	switch {
	case a.FilterLater || a.User && a.Kernel:
	case a.User:
		modifiers = "u" + modifiers
	default:
		modifiers = "k" + modifiers
	}
	for i, excluded := range []bool{a.ExcludeHost, a.ExcludeGuest, a.ExcludeIdle} {
		if excluded {
			modifiers += "GHI"[i : i+1]
		}
	}
	if a.BreakpointType != 0 {
		access := []string{1: "r", "w", "rw", "x"}[a.BreakpointType]
		place := fmt.Sprintf("%#x/%d", a.Config1, a.Config2)
		if a.Variable != "" { // perf takes no names
			place = "ADDRESS"
		}
		return strings.TrimSuffix("mem:"+place+":"+access+":"+modifiers, ":")
	}
	const lastNamedType = 3 // hardware, software, tracepoint and cache events go by name
	name, terms := a.PMU, []string{fmt.Sprintf("config=%#x", a.Config)}
	switch {
	case a.Type <= lastNamedType && a.CoreType != "":
		terms = []string{a.Event}
	case a.Type <= lastNamedType:
		name, terms = a.Event, nil
	}
	for _, term := range []struct {
		format string
		value  uint64
	}{{"config1=%#x", a.Config1}, {"config2=%#x", a.Config2}, {"period=%d", a.Period}, {"freq=%d", a.Freq}} {
		if term.value != 0 {
			terms = append(terms, fmt.Sprintf(term.format, term.value))
		}
	}
	if len(terms) == 0 {
		return strings.TrimSuffix(name+":"+modifiers, ":")
	}
	return name + "/" + strings.Join(terms, ",") + "/" + modifiers
}
