package profile

import (
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
)

// coreTypeFindings say how much of a run passed on the cores of a hybrid CPU that lack an event.
func (r *recording) coreTypeFindings() (findings []Finding) {
	for _, e := range r.plan.Events {
		share := r.count(&e).Elsewhere
		if share == 0 {
			continue
		}
		var types []string
		for _, lacking := range e.Lacking {
			types = append(types, lacking.Name)
		}
		findings = append(findings, Finding{Rule: rule.CoreType.ID(), Severity: Warning, Events: []string{e.Name}, Message: fmt.Sprintf(
			"%.1f%% of the CPU time passed on the %s cores, which lack %s, so its count and samples leave that time out.",
			100*share, strings.Join(types, " and "), e.Name)})
	}
	return findings
}
