package audit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

func (a *audit) neverRan() {
	if about := a.where(func(c counts.Count) bool { return !c.Measured && !c.Unsupported }); len(about) > 0 {
		a.add("never-ran", profile.Warning, about,
			"%s never got a counter: not measured, which is not 0. The run was too short for every event to have a turn, or the NMI watchdog or another tool holds the counter. Try: %s",
			list(names(about)), a.recount(about))
	}
	if about := a.where(func(c counts.Count) bool { return c.Unsupported }); len(about) > 0 {
		a.add("never-ran", profile.Warning, about,
			"%s %s not supported on that machine: not measured, which is not 0. To see what it offers, run there: hwprof doctor",
			list(names(about)), verb(about, "is", "are"))
	}
}

func (a *audit) alwaysZero() {
	for _, c := range a.table.Counts {
		if !c.Measured || c.Value != 0 || c.Sampling != nil && !c.Sampling.Counted {
			continue
		}
		about := []counts.Count{c}
		switch {
		case c.Scope == "u" && slices.Contains([]string{"context-switches", "cpu-migrations"}, c.Event):
			a.add("always-zero", profile.Warning, about,
				"%s is always 0, because it happens in the kernel and only user space was counted. Try: %s", c.Name, a.next("stat", "-e", c.Event))
		case c.Hardware && (a.table.Origin != counts.Stat || a.table.CPUTime > 0): // a target that slept throughout does count 0
			encoding := "Its encoding is not known; name the CPU with --cpu to see it."
			if c.Encoding != "" {
				encoding = "Its encoding is " + c.Encoding + a.fields(c) + ": compare that with what was programmed."
			}
			a.add("always-zero", profile.Warning, about,
				"%s counted 0. Either it never happened, or this CPU does not count it: a wrong code opens and counts nothing. %s To test the counters: hwprof doctor --validate",
				c.Name, encoding)
		}
	}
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
	span := percent(least)
	if most := percent(slices.Max(shares)); most != span {
		span += " to " + most
	}
	severity := profile.Note
	if a.multiplexError(least) > 0.2 {
		severity = profile.Warning
	}
	a.add("multiplexed", severity, about,
		"%s had a counter for %s of the time and %s scaled up, which is wrong if the program has phases. Add --passes to hwprof stat or record: it runs the program once for each set of events that fits.",
		list(names(about)), span, verb(about, "is", "are"))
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
	where, advice := "without the CPU", "Name it with --cpu, such as --cpu haswellx or --cpu GenuineIntel-6-3F."
	if a.machine.Name != "" {
		where, advice = "on "+a.machine.Name, "See: hwprof list --cpu "+a.machine.Name
	}
	a.add("unchecked", profile.Note, about, "%s %s not known %s, and so unchecked against other events. %s",
		strings.Join(words, ", "), verb(about, "is", "are"), where, advice)
}

// fields spells out an x86 encoding as the manuals do.
func (a *audit) fields(c counts.Count) string {
	config, err := strconv.ParseUint(c.Encoding, 0, 64)
	if err != nil || a.machine.Arch != "amd64" || a.machine.Name == "" || config > 0xffff || !strings.Contains(c.Event, "_") {
		return ""
	}
	return fmt.Sprintf(" (event 0x%02X, umask 0x%02X)", config&0xff, config>>8)
}
