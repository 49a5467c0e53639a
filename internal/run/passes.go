package run

import (
	"github.com/hwprof/hwprof/internal/analyze/annotate"
	"github.com/hwprof/hwprof/profile"
)

// annotate runs the passes that need the profiled files. Each builds on the leaves that those before it left.
func (o *ProfileOptions) annotate(p *profile.Profile, b annotate.Binaries) {
	if o.Blame != profile.BlameSampled {
		annotate.Run(p, b, annotate.Blame)
	}
	annotate.Run(p, b, annotate.Instructions, annotate.Fields, annotate.Sharing)
}
