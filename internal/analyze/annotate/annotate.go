// Package annotate holds the passes that run between summing a profile and
// storing it, while the files that its code came from are still open.
package annotate

import (
	"github.com/hwprof/hwprof/internal/object/binaries"
	"github.com/hwprof/hwprof/profile"
)

// Binaries gives a pass the files behind a profile's code.
type Binaries = binaries.Set

// A Pass changes the profile of one run in place, and returns what a reader
// should know of that. Samples share label maps and locations, so a pass
// replaces one instead of changing it. Each event's total must stay as it is.
type Pass func(*profile.Profile, Binaries) []profile.Finding

// Run makes the passes in order, and adds their findings to the profile's run.
func Run(p *profile.Profile, b Binaries, passes ...Pass) {
	for _, pass := range passes {
		findings := pass(p, b)
		p.Runs[0].Findings = append(p.Runs[0].Findings, findings...)
	}
}
