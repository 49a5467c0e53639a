package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/catalog"
)

// A driver names the arrays with which the kernel maps its generic events on one design.
type driver struct{ file, hardware, cache string }

func driverOf(m model, design catalog.Design) driver {
	intel := map[string]string{
		"Nehalem": "nehalem", "Westmere": "westmere", "Sandy Bridge": "snb", "Ivy Bridge": "snb", "Haswell": "hsw", "Broadwell": "hsw",
		"Skylake": "skl", "Sunny Cove": "skl", "Golden Cove": "glc", "Redwood Cove": "glc", "Lion Cove": "glc",
		"Cougar Cove": "glc", "Coyote Cove": "glc", "Darkmont": "glp", "Arctic Wolf": "glp",
		"Bonnell": "atom", "Silvermont": "slm", "Goldmont": "glm",
		"Goldmont Plus": "glp", "Tremont": "glp", "Gracemont": "glp", "Crestmont": "glp", "Skymont": "glp",
	}
	switch {
	case design.Zen > 0:
		generation := []int{1: 1, 2, 2, 4, 4, 4}[design.Zen]
		return driver{"amd/core.c", fmt.Sprintf("amd_zen%d_perfmon_event_map", generation), "amd_hw_cache_event_ids_f17h"}
	case m.name == "k10":
		return driver{"amd/core.c", "amd_perfmon_event_map", "amd_hw_cache_event_ids"}
	case m.name == "knc":
		return driver{"intel/knc.c", "knc_perfmon_event_map", "knc_hw_cache_event_ids"}
	}
	return driver{"intel/core.c", "intel_perfmon_event_map", intel[design.Title] + "_hw_cache_event_ids"}
}

// genericCodes returns what the kernel programs for each generic event on a model.
func genericCodes(linux string, m model) ([]catalog.Event, error) {
	var events []catalog.Event
	for _, pmu := range m.pmus() {
		// Arm's driver picks most of its codes at boot, by what the core implements.
		codes := map[string]uint64{"cycles": 0x11, "instructions": 0x8, "cache-references": 0x4, "cache-misses": 0x3,
			"bus-cycles": 0x1d, "stalled-cycles-frontend": 0x23, "stalled-cycles-backend": 0x24, "ref-cycles": 0}
		design := m.cpu().Design(pmu)
		if !design.CycleCounter {
			var err error
			if codes, err = x86Codes(linux, driverOf(m, design), design); err != nil {
				return nil, fmt.Errorf("%s: %w", m.name, err)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(codes)) {
			events = append(events, catalog.Event{Name: name, PMU: pmu, Config: codes[name], Generic: true})
		}
	}
	return events, nil
}

func x86Codes(linux string, d driver, design catalog.Design) (map[string]uint64, error) {
	source, err := os.ReadFile(filepath.Join(linux, driversDir, d.file))
	if err != nil {
		return nil, err
	}
	source = regexp.MustCompile(`(?s)/\*.*?\*/`).ReplaceAll(source, nil)
	array := func(name string) string {
		return string(regexp.MustCompile(`(?s)\b` + name + `\s*\[.*?\n};`).Find(source))
	}
	hardware, cache := array(d.hardware), array(d.cache)
	if hardware == "" || cache == "" {
		return nil, fmt.Errorf("%s lacks %s or %s", d.file, d.hardware, d.cache)
	}
	codes := cacheCodes(cache)
	for constant, name := range map[string]string{
		"CPU_CYCLES": "cycles", "INSTRUCTIONS": "instructions", "CACHE_REFERENCES": "cache-references", "CACHE_MISSES": "cache-misses",
		"BRANCH_INSTRUCTIONS": "branches", "BRANCH_MISSES": "branch-misses", "BUS_CYCLES": "bus-cycles", "REF_CPU_CYCLES": "ref-cycles",
		"STALLED_CYCLES_FRONTEND": "stalled-cycles-frontend", "STALLED_CYCLES_BACKEND": "stalled-cycles-backend",
	} {
		codes[name] = 0
		match := regexp.MustCompile(`\[PERF_COUNT_HW_` + constant + `]\s*= (\w+)`).FindStringSubmatch(hardware)
		if match != nil {
			codes[name], _ = strconv.ParseUint(match[1], 0, 64)
		}
	}
	// intel_pmu_init changes these after it has copied the arrays.
	switch design.Title {
	case "Nehalem", "Westmere":
		codes["stalled-cycles-frontend"], codes["stalled-cycles-backend"] = 0x180010e, 0x1803fb1
	case "Sandy Bridge":
		codes["stalled-cycles-frontend"], codes["stalled-cycles-backend"] = 0x180010e, 0x18001b1
	case "Ivy Bridge":
		codes["stalled-cycles-frontend"], codes["dTLB-load-misses"] = 0x180010e, 0x8108
	case "Sunny Cove", "Tremont", "Gracemont", "Crestmont", "Skymont", "Darkmont", "Arctic Wolf":
		codes["iTLB-loads"] = 0
	case "Coyote Cove": // pnc_hw_cache_event_ids, which came after Linux 6.12, is Golden Cove's without these
		codes["node-loads"], codes["node-load-misses"] = 0, 0
	}
	return codes, nil
}

// cacheCodes reads an array that is indexed by cache, operation and result. What it leaves out is 0.
func cacheCodes(array string) map[string]uint64 {
	caches := map[string]string{"L1D": "L1-dcache", "L1I": "L1-icache", "LL": "LLC", "DTLB": "dTLB", "ITLB": "iTLB", "BPU": "branch", "NODE": "node"}
	operations := map[string][2]string{
		"OP_READ": {"-loads", "-load-misses"}, "OP_WRITE": {"-stores", "-store-misses"}, "OP_PREFETCH": {"-prefetches", "-prefetch-misses"},
	}
	codes := map[string]uint64{}
	for _, cache := range caches {
		for _, names := range operations {
			codes[cache+names[0]], codes[cache+names[1]] = 0, 0
		}
	}
	var cache string
	var names [2]string
	for _, match := range regexp.MustCompile(`\[ *C\( *(\w+) *\) *]\s*=\s*([-\w{]+)`).FindAllStringSubmatch(array, -1) {
		index, value := match[1], match[2]
		switch {
		case caches[index] != "":
			cache = caches[index]
		case strings.HasPrefix(index, "OP_"):
			names = operations[index]
		default:
			name := cache + names[0]
			if index == "RESULT_MISS" {
				name = cache + names[1]
			}
			code, err := strconv.ParseInt(value, 0, 64)
			codes[name] = uint64(max(code, 0))
			if err != nil { // a constant of the driver's own
				delete(codes, name)
			}
		}
	}
	return codes
}
