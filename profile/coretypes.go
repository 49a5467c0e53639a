package profile

import (
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// shareElsewhere is the share of the CPU time that passed on cores which lack an event.
// wanted is the time on the others.
func (a *assembly) shareElsewhere(e *event.Event, wanted uint64) float64 {
	here := record.Count{Running: wanted, Wanted: uint64(a.run.CPUTime)}
	if len(e.Lacking) == 0 || here.Wanted == 0 || wanted > 0 && here.Scale() == 1 {
		return 0
	}
	return 1 - float64(wanted)/float64(a.run.CPUTime)
}

// coreTypeFindings say how much of a run passed on the cores of a hybrid CPU that lack an event.
func (a *assembly) coreTypeFindings() (findings []Finding) {
	for i, e := range a.plan.Events {
		share := a.shareElsewhere(&e, a.run.Events[i].Wanted)
		if share == 0 {
			continue
		}
		var types []string
		for _, lacking := range e.Lacking {
			types = append(types, lacking.Name)
		}
		findings = append(findings, Finding{Rule: "core-type", Severity: Warning, Events: []string{e.Name}, Message: fmt.Sprintf(
			"%.1f%% of the CPU time passed on the %s cores, which lack %s, so its count and samples leave that time out.",
			100*share, strings.Join(types, " and "), e.Name)})
	}
	return findings
}
