package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/catalog"
)

const (
	tablesDir  = "tools/perf/pmu-events/arch"
	driversDir = "arch/x86/events"
)

// kernelModels reads perf's pmu-events tables, and Arm's standard events.
func kernelModels(linux string) (models []model, standard []catalog.Event, err error) {
	arm := catalog.CPU{}.Table("")
	if standard, err = readEvents(filepath.Join(linux, tablesDir, "arm64"), arm); err != nil {
		return nil, nil, err
	}
	arm.Add(standard, "")
	for _, arch := range []struct {
		dir      string
		standard *catalog.Table
	}{{"x86", nil}, {"arm64", arm}} {
		dir := filepath.Join(linux, tablesDir, arch.dir)
		index, err := os.ReadFile(filepath.Join(dir, "mapfile.csv"))
		if err != nil {
			return nil, nil, err
		}
		for line := range strings.Lines(string(index)) {
			row := strings.Split(strings.TrimSpace(line), ",")
			if len(row) != 4 || row[3] != "core" || strings.HasPrefix(line, "#") {
				continue
			}
			m := model{name: filepath.Base(row[2]), pattern: row[0]}
			m.id = exampleID(m)
			if m.events, err = readEvents(filepath.Join(dir, row[2]), arch.standard); err != nil {
				return nil, nil, err
			}
			restorePrecise(m)
			models = append(models, m)
		}
	}
	return models, standard, nil
}

func readEvents(dir string, standard *catalog.Table) ([]catalog.Event, error) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	var all []catalog.Event
	for _, path := range paths {
		// These hold no events. Arm's metrics name standard ones that are not events.
		name := filepath.Base(path)
		if strings.Contains(name, "metric") || name == "counter.json" {
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		events, err := catalog.ParseJSON(data, standard)
		if err != nil && !errors.Is(err, catalog.ErrNoEvents) {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		all = append(all, events...)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no events", dir)
	}
	sortEvents(all)
	return all, nil
}

// sortEvents puts fixed counters first, because where names share a code the first is used for it.
func sortEvents(events []catalog.Event) {
	rank := func(e catalog.Event) int {
		if e.Fixed {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(events, func(a, b catalog.Event) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.Name, b.Name))
	})
}

// restorePrecise marks the precise events of a core whose table has dropped the PEBS field. Retired
// branches tell: a table that has the field marks them.
func restorePrecise(m model) {
	for _, pmu := range m.pmus() {
		isMarked := func(e catalog.Event) bool {
			return e.PMU == pmu && e.Name == "BR_INST_RETIRED.ALL_BRANCHES" && e.Precise
		}
		if slices.ContainsFunc(m.events, isMarked) {
			continue
		}
		design := m.cpu().Design(pmu)
		for i, e := range m.events {
			if e.PMU == pmu && design.MeantForPEBS(e) {
				m.events[i].Precise = true
			}
		}
	}
}

// exampleID picks one id that the model's pattern matches: the first choice
// at each fork, except where that was never sold.
func exampleID(m model) string {
	sold := map[string]string{
		"skylakex": "GenuineIntel-6-55-4", "cascadelakex": "GenuineIntel-6-55-7", "icelake": "GenuineIntel-6-7E",
		"amdzen1": "AuthenticAMD-23-1", "amdzen2": "AuthenticAMD-23-31", "amdzen3": "AuthenticAMD-25-1",
		"amdzen4": "AuthenticAMD-25-11", "amdzen5": "AuthenticAMD-26-2",
	}
	forks := regexp.MustCompile(`\((\w+)[^)]*\)|\[(\w)[^]]*]`)
	return cmp.Or(sold[m.name], forks.ReplaceAllString(m.pattern, "$1$2"))
}
