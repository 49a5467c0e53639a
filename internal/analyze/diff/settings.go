package diff

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// compareSettings warns of what differs between the sides, other than the
// build. The program's name is part of that: app is often compared with app_fixed.
func (c *Comparison) compareSettings() {
	sources := c.settings(func(_ *side, run profile.Run) string { return string(run.Source) })
	for n, s := range c.sides {
		if len(s.ledger.Runs) == 0 {
			sources[n] = []string{"another tool"}
		}
	}
	for _, setting := range []struct {
		rule         rule.Rule
		noun, effect string
		values       [2][]string
	}{
		{rule.DifferentCPU, "CPU", "Changes may come from the machine.", c.settings(cpuOf)},
		{rule.DifferentSource, "kind of source", "Changes may come from how they were measured.", sources},
		{rule.DifferentCaches, "simulated cache", "Give both the same --cache.", c.settings(cachesOf)},
	} {
		if differ(setting.values) {
			c.say(profile.Warning, setting.rule, nil, "The %s differs: %s in the base, %s in the new profile. %s",
				setting.noun, text.FirstFew(setting.values[0]), text.FirstFew(setting.values[1]), setting.effect)
		}
	}
	if differ(c.settings(argumentsOf)) { // they may hold secrets, and a comparison is often published
		c.say(profile.Warning, rule.DifferentCommand, nil, "The program's arguments differ, so changes may come from doing other work.")
	}
}

// settings returns for each side the values that a setting has in its runs. An empty one is unknown, and left out.
func (c *Comparison) settings(of func(*side, profile.Run) string) (values [2][]string) {
	for n, s := range c.sides {
		for _, run := range s.ledger.Runs {
			values[n] = append(values[n], of(s, run))
		}
		slices.Sort(values[n])
		values[n] = slices.DeleteFunc(slices.Compact(values[n]), func(value string) bool { return value == "" })
	}
	return values
}

func differ(values [2][]string) bool {
	return len(values[0]) > 0 && len(values[1]) > 0 && !slices.Equal(values[0], values[1])
}

func cpuOf(_ *side, run profile.Run) string    { return run.CPU }
func cachesOf(_ *side, run profile.Run) string { return run.Caches }

// argumentsOf leaves out those that name a program which ran, as in taskset -c 0 ./app.
func argumentsOf(s *side, run profile.Run) string {
	if len(run.Command) == 0 {
		return ""
	}
	isProgram := func(argument string) bool { return s.objects[filepath.Base(argument)] }
	return fmt.Sprintf("%q", slices.DeleteFunc(slices.Clone(run.Command[1:]), isProgram))
}
