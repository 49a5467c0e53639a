package annotate

import (
	"maps"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/sharing"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/object/datatype"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/profile"
)

// Sharing is the pass that names the globals on shared cache lines, and finds false sharing. It runs after Fields.
func Sharing(p *profile.Profile, b Binaries) []profile.Finding {
	samples, references := map[*symfile.File][]*pprof.Sample{}, map[*symfile.File][]datatype.Reference{}
	for _, s := range p.Pprof.Sample {
		global := b.Leaf(s).Global
		if global.File == nil {
			continue
		}
		// The innermost caller in the global's own file is the likeliest to declare it.
		reference := datatype.Reference{Data: global.Addr}
		for _, location := range s.Location {
			if file, addr, ok := b.Code(location); ok && file == global.File {
				reference.Code = addr
				break
			}
		}
		samples[global.File], references[global.File] = append(samples[global.File], s), append(references[global.File], reference)
	}
	for file, in := range samples {
		for i, place := range datatype.Places(file, references[file]) {
			labelGlobal(in[i], place)
		}
	}
	return sharing.Findings(p)
}

func labelGlobal(s *pprof.Sample, place datatype.Place) {
	s.Label = maps.Clone(s.Label)
	if place.Variable != "" {
		s.Label[schema.LabelGlobal] = []string{place.Variable}
	}
	if place.Member != "" {
		s.Label[schema.LabelMember] = []string{place.Member}
	}
}
