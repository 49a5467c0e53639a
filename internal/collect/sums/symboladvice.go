package sums

import (
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/collect/naming"
	"github.com/hwprof/hwprof/internal/object/library"
)

// SymbolFindings say why hot code has no names or lines.
func (a *Assembly) SymbolFindings() (findings []rule.Finding) {
	leaves, libraries := naming.Leaves{}, library.NewIndex(a.Pprof)
	var total, unmapped uint64
	for i, samples := range a.leafSamples() {
		location := a.locations[i]
		total += samples
		if location == a.markers[schema.Kernel] {
			continue
		}
		if location.Mapping == nil {
			unmapped += samples
		} else if samples > 0 {
			leaves.Add(a.mappings[location.Mapping].File, location, samples, libraries)
		}
	}
	findings = leaves.Warnings(total)
	share := float64(unmapped) / float64(max(total, 1))
	if share >= naming.HotShare {
		findings = append(findings, rule.Unmapped.Finding(rule.Warning,
			"%.0f%% of the samples lie in no known mapping, and stay bare addresses.", 100*share))
	}
	return findings
}
