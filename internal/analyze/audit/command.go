package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// This file words the commands that findings advise to run next.

// next returns the hwprof command that repeats the table's work with other flags.
func (a *audit) next(words ...string) string {
	command := text.Command(slices.Concat([]string{"hwprof"}, words, a.table.TargetFlags)...)
	program := text.Command(a.table.Command...)
	const longest = 100
	switch {
	case program == "" && a.table.TargetFlags != nil:
		return command
	case program == "" || len(program) > longest:
		program = "COMMAND"
	}
	return command + " " + program
}

// recount returns the command that counts these events again, exactly.
func (a *audit) recount(about []counts.Count) string {
	return a.next("stat", "--passes", "-e", specs(about))
}

func specs(about []counts.Count) string {
	var list []string
	seen := map[string]bool{}
	for _, c := range about {
		if !seen[spec(c)] {
			seen[spec(c)], list = true, append(list, spec(c))
		}
	}
	return strings.Join(list, ",")
}

// spec returns a name that hwprof takes for the event.
func spec(c counts.Count) string {
	if c.Spec != "" {
		return c.Spec
	}
	return c.Name
}

// resample returns the command that records again, with another SAV for one event.
func (a *audit) resample(c counts.Count, sav uint64) string {
	return a.resampleAll([]counts.Count{c}, map[string]uint64{c.Name: sav})
}

// resampleAll keeps a recording's other events too, while they are few enough to read.
func (a *audit) resampleAll(about []counts.Count, savs map[string]uint64) string {
	const readable = 6
	if a.table.Origin == counts.Recorded && len(a.table.Counts) <= readable {
		about = a.table.Counts
	}
	return a.next("record", "-e", a.sampledSpecs(about, savs))
}

// sampledSpecs asks for events at the given SAVs, or else at those that they had.
func (a *audit) sampledSpecs(about []counts.Count, savs map[string]uint64) string {
	// One IBS or SPE stream feeds all its events, so they share a period.
	ops := uint64(math.MaxUint64)
	for _, c := range about {
		if sav, changed := savs[c.Name]; changed && samplesOps(c) {
			ops = min(ops, sav)
		}
	}
	var list []string
	counted := map[string]bool{}
	for _, c := range about {
		if counted[spec(c)] {
			continue
		}
		text := spec(c)
		sav := cmp.Or(savs[c.Name], c.Sampling.SAV)
		switch {
		case samplesOps(c):
			if ops != math.MaxUint64 {
				sav = ops
			}
			step := uint64(16)
			if c.Sampling.Mechanism == profile.BySPE {
				step = 256
			}
			text += ":p"
			if sav > 0 {
				text += fmt.Sprintf(":ops=%d", sav/step*step)
			}
		case sav > 0:
			text, counted[spec(c)] = text+fmt.Sprintf(":sa=%d", sav), true
		}
		list = append(list, text)
	}
	return strings.Join(list, ",")
}

// slower returns the command that takes a quarter of the samples, or fewer.
func (a *audit) slower(c counts.Count) string {
	s := c.Sampling
	return a.resample(c, a.feasible(c, 4*max(s.Weight()/max(s.Scale, 1), 1)))
}
