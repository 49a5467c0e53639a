package audit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/profile"
)

func (a *audit) neverRan() {
	// perf's own timers print as not counted when they are 0.
	missed := func(c counts.Count) bool {
		return !c.Measured && !c.Unsupported && c.Elsewhere < 1 && !strings.HasSuffix(c.Name, "_time") && !isWatchpoint(c)
	}
	about := a.where(func(c counts.Count) bool { return missed(c) && a.onUnusedCores(c) })
	if len(about) > 0 {
		a.add(rule.NeverRan, profile.Note, about,
			"%s %s not measured, and neither is any other event of %s: the program did not run on those cores.",
			text.List(names(about)), verb(about, "is", "are"), about[0].Scope.CoreType)
	}
	about = a.where(func(c counts.Count) bool { return missed(c) && !a.onUnusedCores(c) })
	if len(about) > 0 {
		a.add(rule.NeverRan, profile.Warning, about,
			"%s never got a counter: not measured, which is not 0. The run was too short for every event to have a turn, or the NMI watchdog or another tool holds the counter. Try: %s",
			text.List(names(about)), a.recount(about))
	}
	about = a.where(func(c counts.Count) bool { return c.Unsupported })
	if len(about) > 0 {
		a.add(rule.NeverRan, profile.Warning, about,
			"%s %s not supported on that machine: not measured, which is not 0. To see what it offers, run there: hwprof doctor",
			text.List(names(about)), verb(about, "is", "are"))
	}
}

// isWatchpoint tells the events that never wait for a counter. One that is not measured has a finding of its own.
func isWatchpoint(c counts.Count) bool { return eventname.IsWatchpoint(c.Event) }

func (a *audit) onUnusedCores(c counts.Count) bool {
	return c.Scope.CoreType != "" && !a.used[c.Scope.CoreType]
}

// otherCores says how much of a run passed on the cores of a hybrid CPU that lack an event.
func (a *audit) otherCores() {
	for _, c := range a.where(func(c counts.Count) bool { return c.Elsewhere > 0 }) {
		a.add(rule.CoreType, profile.Warning, []counts.Count{c},
			"%s of the CPU time passed on the %s cores, which lack %s, so its count leaves that time out. To count all of a program, keep it off those cores with taskset.",
			text.PercentInProse(c.Elsewhere), text.List(c.Lacking), c.Name)
	}
}

func (a *audit) alwaysZero() {
	var about []counts.Count
	var encodings []string
	for _, c := range a.table.Counts {
		switch {
		case !c.Measured || c.Value != 0 || c.Sampling != nil && !c.Sampling.Counted:
		case c.Scope == counts.Scope{Levels: "u"} && slices.Contains([]string{"context-switches", "cpu-migrations"}, c.Event):
			a.add(rule.AlwaysZero, profile.Warning, []counts.Count{c},
				"%s is always 0, because it happens in the kernel and only user space was counted. Try: %s", c.Name, a.next("stat", "-e", c.Event))
		// A target that slept throughout, or kept off a type of core, does count 0.
		case c.Hardware && (a.table.Origin != counts.Stat || a.table.CPUTime > 0) && !a.onUnusedCores(c):
			about = append(about, c)
			if c.Encoding != "" {
				encodings = append(encodings, c.Encoding+a.fields(c)+" for "+c.Name)
			}
		}
	}
	if about == nil {
		return
	}
	encoding := "Name the CPU with --cpu to see the right encoding."
	switch {
	case encodings != nil:
		encoding = "The encoding is " + text.List(encodings) + ": compare that with the manual, and with what was programmed."
	case a.machine.Name != "":
		encoding = "The right encoding is not known."
	}
	a.add(rule.AlwaysZero, profile.Warning, about,
		"%s counted 0. Either that never happened, or this CPU does not count it: a wrong code opens and counts nothing. %s To test the counters: hwprof doctor --validate",
		text.List(names(about)), encoding)
}

func (a *audit) multiplexed() {
	about := a.where(func(c counts.Count) bool { return c.Measured && c.Share > 0 && c.Share < 0.999 })
	if len(about) == 0 {
		return
	}
	shares := make([]float64, len(about))
	for i, c := range about {
		shares[i] = c.Share
	}
	least := slices.Min(shares)
	span := text.PercentInProse(least)
	most := text.PercentInProse(slices.Max(shares))
	if most != span {
		span += " to " + most
	}
	if a.table.Origin == counts.PerfStat && slices.ContainsFunc(about, func(c counts.Count) bool { return c.Scope.CoreType != "" }) {
		a.add(rule.Multiplexed, profile.Warning, about,
			"%s ran for %s of the time. perf scales each core type's count up to the whole run, time on the other type included, so do not add the two. For true sums: %s",
			text.List(names(about)), span, a.recount(about))
		return
	}
	severity := profile.Note
	if a.multiplexError(least) > 0.2 {
		severity = profile.Warning
	}
	a.add(rule.Multiplexed, severity, about,
		"%s had a counter for %s of the time and %s scaled up, which is wrong if the program has phases. To rerun the program for each set of events that fits: %s",
		text.List(names(about)), span, verb(about, "is", "are"), a.inPasses(about))
}

func (a *audit) inPasses(about []counts.Count) string {
	if a.table.Origin != counts.Recorded {
		return a.recount(about)
	}
	// A profile gets its tree only from --topdown, which also names the tree's events.
	words := []string{"record", "--passes"}
	if level, inputs := a.topdownInputs(); level > 0 {
		words = append(words, fmt.Sprintf("--topdown=%d", level))
		about = slices.DeleteFunc(slices.Clone(about), func(c counts.Count) bool {
			return slices.ContainsFunc(keys(c), func(name string) bool { return inputs[name] })
		})
	}
	if len(about) > 0 {
		words = append(words, "-e", a.sampledSpecs(about, nil))
	}
	return a.next(words...)
}

// unchecked lists the events of another tool's table that no rule could know.
func (a *audit) unchecked() {
	about := a.where(func(c counts.Count) bool { return c.Event == "" && !related(c) })
	if len(about) == 0 {
		return
	}
	words := names(about)
	for i, c := range about {
		words[i] = strings.TrimSpace(words[i] + " " + c.Hint)
	}
	var where, advice string
	switch {
	case !slices.ContainsFunc(about, func(c counts.Count) bool { return c.Hardware }):
	case a.machine.Name == "":
		where, advice = " without the CPU", " Name it with --cpu, such as --cpu haswellx or --cpu GenuineIntel-6-3F."
	default:
		where, advice = " on "+a.machine.Name, " See: hwprof list --cpu "+a.machine.Name
	}
	a.add(rule.Unchecked, profile.Note, about, "%s %s not known%s, and so unchecked against other events.%s",
		strings.Join(words, ", "), verb(about, "is", "are"), where, advice)
}

// fields spells out an x86 encoding as the manuals do.
func (a *audit) fields(c counts.Count) string {
	generic := c.Event != "" && !strings.Contains(c.Event, "_")
	config, err := strconv.ParseUint(c.Encoding, 0, 64)
	if err != nil || a.machine.Arch != "amd64" || a.machine.Name == "" || config > 0xffff || generic {
		return ""
	}
	return fmt.Sprintf(" (event 0x%02X, umask 0x%02X)", config&0xff, config>>8)
}
