package run

import (
	"github.com/hwprof/hwprof/internal/analyze/annotate"
	"github.com/hwprof/hwprof/profile"
)

// annotate runs the passes that need the profiled files. Each sees the samples where those before it moved them.
func (o *ProfileOptions) annotate(p *profile.Profile, b annotate.Binaries) {
	if o.Blame != profile.BlameSampled {
		annotate.Run(p, b, annotate.Blame)
	}
	var lines annotate.LineCounts
	annotate.Run(p, b, lines.Narrow, annotate.Instructions, lines.AgreeOnData, annotate.Fields, lines.DropAddresses, annotate.Sharing, annotate.GoroutineWaits)
}
