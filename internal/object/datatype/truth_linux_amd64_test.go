package datatype_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/base/fields"
)

// The programs in testdata print what lies at each address, as their compiler
// lays it out, and then run their sites. A tracer has the kernel report the
// address of every access by a page fault. Neither step looks at DWARF.

// A fact is a name that some bytes may go by: a field, or "@" and a variable.
// One that starts with "*" gives only the end of a field's name.
type fact struct {
	start, end uint64
	name       string
}

func parseFacts(t *testing.T, printed string) (facts []fact) {
	t.Helper()
	for line := range strings.Lines(printed) {
		words := strings.SplitN(strings.TrimSpace(line), " ", 3)
		start, err := strconv.ParseUint(words[0], 0, 64)
		size, sizeErr := strconv.ParseUint(words[1], 10, 64)
		if err != nil || sizeErr != nil {
			t.Fatalf("%q is no fact", line)
		}
		facts = append(facts, fact{start, start + size, words[2]})
	}
	return facts
}

func namesAt(facts []fact, addr uint64) (names []string) {
	for _, f := range facts {
		if f.start <= addr && addr < f.end {
			names = append(names, f.name)
		}
	}
	return names
}

// agrees reports whether an access is named as the truth is, or as something that it is part of.
func agrees(a fields.Access, truth []string) bool {
	isField := func(name string) bool {
		if end, isEnd := strings.CutPrefix(name, "*"); isEnd {
			return strings.HasSuffix(a.Name(), end)
		}
		return name == a.Name() || strings.HasPrefix(name, a.Name()+".")
	}
	return (a.Layout == nil || slices.ContainsFunc(truth, isField)) && (a.Data == "" || slices.Contains(truth, "@"+a.Data))
}

// A score counts access sites: instructions that touched something that the program knows.
type score struct{ sites, named, wrong int }

// A trace is the true names of what each instruction of a program touched, at each of its accesses.
type trace map[uint64][][]string

var traces = map[string]trace{}

func traceOf(t *testing.T, exe string) trace {
	if traces[exe] != nil {
		return traces[exe]
	}
	facts, faults := traceFaults(t, exe)
	truths := trace{}
	for f := range faults {
		if names := namesAt(facts, f.addr); names != nil {
			truths[f.pc] = append(truths[f.pc], names)
		}
	}
	traces[exe] = truths
	return truths
}

// addTouched adds the true names of all that each function of a program touched.
func addTouched(t *testing.T, touched map[string][]string, exe string) {
	truths := traceOf(t, exe)
	pcs := slices.Sorted(maps.Keys(truths))
	for i, frames := range open(t, exe).Frames(pcs) {
		if len(frames) > 0 {
			function := frames[len(frames)-1].Function
			touched[function] = append(touched[function], slices.Concat(truths[pcs[i]]...)...)
		}
	}
}

func judge(t *testing.T, exe string) (s score) {
	truths := traceOf(t, exe)
	pcs := slices.Sorted(maps.Keys(truths))
	file := open(t, exe)
	functions := file.Frames(pcs)
	for i, a := range accesses(t, file, pcs) {
		if len(functions[i]) == 0 {
			continue // in a library
		}
		function := functions[i][len(functions[i])-1].Function
		s.sites++
		if a.Unnamed != "" {
			t.Logf("%#x in %s: %s for %v", pcs[i], function, a.Unnamed, truths[pcs[i]][0])
			continue
		}
		s.named++
		if j := slices.IndexFunc(truths[pcs[i]], func(truth []string) bool { return !agrees(a, truth) }); j >= 0 {
			s.wrong++
			t.Logf("WRONG: %#x in %s is named %q in %q, but touched %v", pcs[i], function, a.Name(), a.Data, truths[pcs[i]][j])
		}
	}
	return s
}

func TestNamesAgreeWithTheAddressesOfPageFaults(t *testing.T) {
	builds := []build{
		gccO0, gccO2, {"gcc", "sites.c", "-O3 -gdwarf-4 -fno-pie -no-pie"},
		{"clang", "sites.c", "-O0"}, clangO2, {"clang", "sites.c", "-O3 -gdwarf-4 -fno-pie -no-pie"},
		{"g++", "sites.cpp", "-O0"}, gxxO2, {"clang++", "sites.cpp", "-O2"},
		goBuild, rustcO,
	}
	var total score
	for _, b := range builds {
		t.Run(b.String(), func(t *testing.T) {
			s := judge(t, b.once(t))
			t.Logf("%+v", s)
			total = score{total.sites + s.sites, total.named + s.named, total.wrong + s.wrong}
			if s.sites < 30 || s.named*10 < s.sites*7 {
				t.Errorf("%d of %d sites are named, want 70%% of 30 at least", s.named, s.sites)
			}
		})
	}
	t.Logf("in all %+v", total)
	if total.wrong*100 >= total.named && total.named > 0 {
		t.Errorf("%d of %d names are wrong, want under 1%%", total.wrong, total.named)
	}
}

// Code for arm64 cannot run here. But each site touches the same data on both
// architectures, so its names must be among those that are true of it on amd64.
func TestNamesOnARM64AreTrueOfTheSameFunctions(t *testing.T) {
	touched := map[string][]string{}
	for _, b := range []build{gccO0, gccO2, goBuild} {
		addTouched(t, touched, b.once(t))
	}
	for _, b := range []build{
		{"aarch64-linux-gnu-gcc", "sites.c", "-O0"}, {"aarch64-linux-gnu-gcc", "sites.c", "-O2"},
		{"clang", "sites.c", "-O2 --target=aarch64-linux-gnu -fuse-ld=lld"}, {"go", "sites", "arm64"},
	} {
		t.Run(b.String(), func(t *testing.T) {
			var named, lost int
			for function, list := range siteAccesses(t, b.once(t)) {
				for _, a := range list {
					// The truth knows neither local variables nor the types of Go's runtime.
					isLocal := a.Data != "" && !slices.Contains(touched[function], "@"+a.Data)
					switch {
					case a.Unnamed == fields.TypeLost:
						lost++
					case a.Layout == nil || isLocal || a.Layout.Language == fields.Go && !strings.HasPrefix(a.Name(), "main."):
					case agrees(a, touched[function]):
						named++
					default:
						t.Errorf("%s does not touch %s", function, a.Name())
					}
				}
			}
			t.Logf("%d fields are named, and %d sites have lost their type", named, lost)
			if named < 30 || lost > named/2 {
				t.Error("too few are named")
			}
		})
	}
}
