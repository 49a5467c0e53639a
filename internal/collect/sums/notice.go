package sums

import (
	"fmt"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/collect/naming"
	"github.com/hwprof/hwprof/internal/object/library"
)

// A Notice is something that a reader of the sums should know. It becomes a finding of the profile.
type Notice struct {
	Rule    string
	Minor   bool // a note, not a warning
	Message string
}

func warning(rule, format string, args ...any) Notice {
	return Notice{Rule: rule, Message: fmt.Sprintf(format, args...)}
}

// SymbolNotices say why hot code has no names or lines.
func (a *Assembly) SymbolNotices() (notices []Notice) {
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
	for _, message := range leaves.Warnings(total) {
		notices = append(notices, warning(naming.Rule, "%s", message))
	}
	share := float64(unmapped) / float64(max(total, 1))
	if share >= naming.HotShare {
		notices = append(notices, warning("unmapped",
			"%.0f%% of the samples lie in no known mapping, and stay bare addresses.", 100*share))
	}
	return notices
}
