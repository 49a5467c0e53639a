package profile

import (
	"fmt"
	"slices"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
)

// traceFindings tell of the operations that Arm's SPE left out. It does not say how many they were.
func (r *recording) traceFindings() (findings []Finding) {
	larger, longer := "a larger --ring-size", "ops="
	if r.run.Source != Live {
		larger, longer = "a larger buffer (perf record -m ,64M)", "perf record -c "
	}
	for i := range r.Attrs {
		sum := &r.Attrs[i]
		if sum.Truncations == 0 && sum.Collisions == 0 {
			continue
		}
		var events []string
		for _, e := range r.plan.Events {
			if slices.Contains(e.Attrs, i) {
				events = append(events, e.Name)
			}
		}
		period := fmt.Sprintf("a longer period, such as %s%d", longer, 4*r.plan.Attrs[i].Period)
		if sum.Truncations > 0 {
			findings = append(findings, Finding{Rule: rule.SPETruncated.ID(), Severity: Warning, Events: events, Message: fmt.Sprintf(
				"SPE's buffer was full %s, and sampling stopped until it had been read, so the code that ran then is underrated. Record again with %s, or %s.",
				text.Plural(sum.Truncations, "time"), larger, period)})
		}
		if sum.Collisions > 0 {
			findings = append(findings, Finding{Rule: rule.SPECollisions.ID(), Severity: Warning, Events: events, Message: fmt.Sprintf(
				"SPE passed over operations because it was still following the one before (reported %s), so the estimates are low, most of all in slow code. "+
					"Record again with %s.", text.Plural(sum.Collisions, "time"), period)})
		}
	}
	return findings
}
