package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hwprof/hwprof/internal/machine/catalog"
)

// A vendorModel is a CPU that Linux 6.12's tables lack, or have only in part. Its files, gzipped, are from:
//
//	intel/  github.com/intel/perfmon at 6dadedf3aa483393943e044ba5ec88a4507cd040, with the ids of its mapfile.csv
//	arm/    Arm's telemetry-solution, as github.com/xinydev/telemetry-solution has it at
//	        917257c776b40f04c1ea4cb25871b518eb1ed6a4
type vendorModel struct {
	name, pattern string
	files         map[string]string // by PMU
}

const (
	big   = catalog.BigCores
	small = catalog.SmallCores
)

// Rows of one name share a table, which the last of them writes.
var vendorModels = []vendorModel{
	{"alderlake", "GenuineIntel-6-(97|9A|B7|BA|BF)", map[string]string{small: "intel/alderlake_gracemont_core"}},
	{"alderlaken", "GenuineIntel-6-BE", map[string]string{"": "intel/alderlake_gracemont_core"}},
	{"meteorlake", "GenuineIntel-6-(AA|AC|B5)", nil},
	{"lunarlake", "GenuineIntel-6-BD", map[string]string{big: "intel/lunarlake_lioncove_core", small: "intel/lunarlake_skymont_core"}},
	{"arrowlake", "GenuineIntel-6-C6", nil},
	{"arrowlake", "GenuineIntel-6-C5", map[string]string{
		big: "intel/arrowlake_lioncove_core", small: "intel/arrowlake_skymont_core", catalog.LowPowerCores: "intel/arrowlake_crestmont_core",
	}},
	{"pantherlake", "GenuineIntel-6-(CC|D5|E5)", map[string]string{big: "intel/pantherlake_cougarcove_core", small: "intel/pantherlake_darkmont_core"}},
	{"clearwaterforest", "GenuineIntel-6-DD", map[string]string{"": "intel/clearwaterforest_core"}},
	{"novalake", "GenuineIntel-18-[13]", map[string]string{big: "intel/novalake_coyotecove_core", small: "intel/novalake_arcticwolf_core"}},
	{"neoverse-n3", "0x00000000410fd8e0", map[string]string{"": "arm/neoverse-n3"}},
	{"neoverse-v3", "0x00000000410fd840", nil},
	{"neoverse-v3", "0x00000000410fd830", map[string]string{"": "arm/neoverse-v3"}}, // V3AE
}

// addNewerModels updates the kernel's models from the vendors' files in dir, and adds those that it lacks.
func addNewerModels(models []model, dir string) ([]model, error) {
	fromKernel := slices.Clone(models)
	for _, v := range vendorModels {
		i := slices.IndexFunc(fromKernel, func(m model) bool { return m.name == v.name })
		if i < 0 {
			i, models = len(models), append(models, model{name: v.name})
		}
		m := &models[i]
		m.pattern = v.pattern
		m.id = exampleID(*m)
		for _, pmu := range slices.Sorted(maps.Keys(v.files)) {
			events, err := readVendorFile(filepath.Join(dir, v.files[pmu]+".json.gz"), m.cpu().Design(pmu))
			if err != nil {
				return nil, err
			}
			m.events = replaceEvents(m.events, events, pmu)
		}
	}
	return addZen6(models), nil
}

func readVendorFile(path string, design catalog.Design) ([]catalog.Event, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	data, err := io.ReadAll(unpacked)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var standard *catalog.Table
	if design.CycleCounter {
		standard = catalog.CPU{}.Table("")
	}
	events, err := catalog.ParseJSON(data, standard)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return events, nil
}

// replaceEvents gives one PMU the newer events. An older name that they lack stays, as deprecated.
func replaceEvents(older, newer []catalog.Event, pmu string) []catalog.Event {
	var events []catalog.Event
	for _, e := range newer {
		e.PMU = pmu
		events = append(events, e)
	}
	for _, e := range older {
		if e.PMU == pmu && slices.ContainsFunc(newer, func(other catalog.Event) bool { return other.Name == e.Name }) {
			continue
		}
		e.Deprecated = e.Deprecated || e.PMU == pmu
		events = append(events, e)
	}
	sortEvents(events)
	return events
}
