package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/catalog"
)

// libpfmModels returns the two CPUs that the kernel drives but has no table for.
func libpfmModels(linux, dumper, scratch string) ([]model, error) {
	exe := filepath.Join(scratch, "pfmdump")
	if _, err := output(exec.Command("gcc", "-o", exe, dumper, "-lpfm")); err != nil {
		return nil, err
	}
	k10, err := dump(exe, "amd64_fam10h_istanbul", "amd64_fam10h_shanghai", "amd64_fam10h_barcelona")
	if err != nil {
		return nil, err
	}
	knc, err := dump(exe, "knc")
	if err != nil {
		return nil, err
	}
	// libpfm4 lacks the prefetcher's events. The unit mask is likwid's.
	knc = append(knc, catalog.Event{Name: "HWP_L2HIT", Config: 0x10c3}, catalog.Event{Name: "HWP_L2MISS", Config: 0x10c4})
	driver, err := os.ReadFile(filepath.Join(linux, driversDir, "intel/knc.c"))
	if err != nil {
		return nil, err
	}
	for _, match := range regexp.MustCompile(`INTEL_EVENT_CONSTRAINT\((\w+), 0x1\)`).FindAllStringSubmatch(string(driver), -1) {
		code, _ := strconv.ParseUint(match[1], 0, 8)
		for i := range knc {
			if knc[i].Config&0xff == code {
				knc[i].Counters = []int{0}
			}
		}
	}
	return []model{
		{"k10", "AuthenticAMD-16-2", "AuthenticAMD-16-[[:xdigit:]]+", k10},
		{"knc", "GenuineIntel-11-1", "GenuineIntel-11-1", knc},
	}, nil
}

// dump returns the events of libpfm4's PMUs. The first to have a name defines it.
func dump(exe string, pmus ...string) ([]catalog.Event, error) {
	var events []catalog.Event
	for _, pmu := range pmus {
		cmd := exec.Command(exe)
		cmd.Env = append(os.Environ(), "LIBPFM_FORCE_PMU="+pmu)
		out, err := output(cmd)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(out) {
			var e catalog.Event
			if _, err := fmt.Sscan(line, &e.Name, &e.Config, &e.Config1); err != nil {
				return nil, fmt.Errorf("%s: %q: %w", pmu, line, err)
			}
			if !slices.ContainsFunc(events, func(other catalog.Event) bool { return other.Name == e.Name }) {
				events = append(events, e)
			}
		}
	}
	return events, nil
}
