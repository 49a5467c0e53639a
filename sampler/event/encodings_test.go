package event_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler/event"
)

// encoding returns the config and config1 that would be opened for one event.
func encoding(t *testing.T, m *event.Machine, name string) string {
	t.Helper()
	p := plan(t, m, name)
	a := p.Attrs[p.Events[0].Attrs[0]]
	return fmt.Sprintf("%#x %#x", a.Config, a.Config1)
}

func TestKnownEncodings(t *testing.T) {
	content, err := os.ReadFile(testenv.Shared(t, "cases/encodings.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	rows := strings.Split(strings.TrimSpace(string(content)), "\n")[1:]
	if len(rows) == 0 {
		t.Fatal("no rows")
	}
	likwid := regexp.MustCompile(`= likwid (\w+)$`)
	for _, row := range rows {
		f := strings.Split(row, "\t")
		names := []string{f[1]}
		if match := likwid.FindStringSubmatch(f[4]); match != nil {
			names = append(names, match[1])
		}
		for _, name := range names {
			equal(t, name+" on "+f[0], encoding(t, cpu(t, f[0]), name), f[2]+" "+f[3])
		}
	}
}

// libpfmPMUs gives the models that libpfm4 serves with each of its tables.
var libpfmPMUs = map[string]string{
	"nhm": "nehalemep", "nhm_ex": "nehalemex", "wsm": "westmereep-sp", "wsm_dp": "westmereep-dp westmereex", "snb": "sandybridge", "snb_ep": "jaketown",
	"ivb": "ivybridge", "ivb_ep": "ivytown", "hsw": "haswell", "hsw_ep": "haswellx", "bdw": "broadwell", "bdw_ep": "broadwellx broadwellde",
	"skl": "skylake", "skx": "skylakex", "clx": "cascadelakex", "icl": "icelake tigerlake rocketlake", "icx": "icelakex", "spr": "sapphirerapids",
	"atom": "bonnell", "slm": "silvermont", "glm": "goldmont", "tmt": "snowridgex", "knl": "knightslanding",
	"knc": "knc", "amd64_fam10h_istanbul": "k10", "amd64_fam17h_zen1": "amdzen1", "amd64_fam17h_zen2": "amdzen2",
	"amd64_fam19h_zen3": "amdzen3", "amd64_fam19h_zen4": "amdzen4",
}

// differences lists where libpfm4 4.13 and the kernel's tables part, as PMU::EVENT. docs/events.md explains each kind.
var differences = map[string]string{
	"fixed counter": `(glm|spr)::CPU_CLK_UNHALTED\.(CORE|THREAD)|(icl|icx|spr|wsm|wsm_dp)::INST_RETIRED\.ANY|(icl|icx|spr)::TOPDOWN\.\w+_SLOTS`,
	"PEBS twin":     `(nhm|wsm|snb)\w*::(BR_(INST|MISP)_RETIRED\.ALL_BRANCHES|INST_RETIRED\.ANY_P)`,
	"modifiers":     `wsm_dp::UOPS_EXECUTED\.CORE_STALL_COUNT\w*|\w+::UOPS_RETIRED\.(TOTAL_CYCLES|STALL_CYCLES|STALLED_CYCLES|STALLS)|knl::PAGE_WALKS\.\w*WALKS|spr::ARITH\.(IDIV|INT_DIVIDER)_ACTIVE`,
	"unit mask": `wsm_dp::MEM_UNCORE_RETIRED\.REMOTE_DRAM|(hsw|bdw)\w*::L2_RQSTS\.(\w+_HIT|L2_PF_MISS)|ivb_ep::MEM_LOAD_UOPS_LLC_MISS_RETIRED\.LOCAL_DRAM|spr::MEM_TRANS_RETIRED\.STORE_SAMPLE|` +
		`atom::(BUS_\w+\.(SELF|ALL_AGENTS)|SNOOP_STALL_DRV\.SELF|L1D_CACHE\.(LD|ST)|PREFETCH\.\w+|BOGUS_BR|CYCLES_DIV_BUSY|HW_INT_RCV)`,
	"second register": `spr::(EXE\.AMX_BUSY|INT_MISC\.UNKNOWN_BRANCH_CYCLES|UOPS_RETIRED\.MS)`,
	"other event": `ic[lx]::MEM_LOAD_MISC_RETIRED\.UC|ivb\w*::MOVE_ELIMINATION\.INT_\w+|nhm\w*::MACRO_INSTS\.FUSIONS_DECODED|` +
		`glm::CPU_CLK_UNHALTED\.(CORE_P|REF)|atom::BR_INST_RETIRED\.MISPRED`,
}

func libpfmEvents(t *testing.T, dumper, pmu string) map[string]string {
	cmd := exec.Command(dumper)
	cmd.Env = []string{"LIBPFM_FORCE_PMU=" + pmu}
	events := map[string]string{}
	for line := range strings.Lines(testenv.Run(t, cmd)) {
		var name string
		var config, config1 uint64
		if _, err := fmt.Sscan(line, &name, &config, &config1); err != nil {
			t.Fatal(err)
		}
		events[strings.ToUpper(name)] = fmt.Sprintf("%#x %#x", config, config1)
	}
	return events
}

func TestAgainstLibpfm(t *testing.T) {
	testenv.Installed(t, "/usr/include/perfmon/pfmlib.h")
	if found, _ := filepath.Glob("/usr/lib/x86_64-linux-gnu/libpfm.so"); found == nil {
		t.Skip("libpfm4 has the tables of x86 CPUs only when it is built for one")
	}
	dumper := testenv.Build(t, "pfmdump.c", "-lpfm")
	tally := map[string]int{}
	for _, pmu := range slices.Sorted(maps.Keys(libpfmPMUs)) {
		theirs := libpfmEvents(t, dumper, pmu)
		for model := range strings.FieldsSeq(libpfmPMUs[pmu]) {
			compareWithLibpfm(t, cpu(t, model), pmu, theirs, tally)
		}
	}
	t.Log(tally)
}

// compareWithLibpfm adds each common name to the tally, under "agree" or its kind of difference.
func compareWithLibpfm(t *testing.T, m *event.Machine, pmu string, theirs map[string]string, tally map[string]int) {
	codes := slices.Collect(maps.Values(theirs))
	var ours, common, agreed, sameCode int
	for _, entry := range m.List() {
		if entry.Kind != "vendor" {
			continue
		}
		got := encoding(t, m, entry.Name)
		if ours++; slices.Contains(codes, got) {
			sameCode++
		}
		want, ok := theirs[strings.ToUpper(entry.Name)]
		if !ok {
			continue
		}
		kind := "agree"
		if common++; got == want {
			agreed++
		} else if kind = kindOfDifference(pmu + "::" + entry.Name); kind == "" {
			t.Errorf("%s on %s is %s, and %s in libpfm4", entry.Name, m.Name, got, want)
		} else {
			t.Logf("%s: %s on %s is %s, and %s in libpfm4", kind, entry.Name, m.Name, got, want)
		}
		if pmu != "knc" && m.Name != "k10" { // these tables come from libpfm4
			tally[kind]++
		}
	}
	if common == 0 {
		t.Errorf("%s and %s have no name in common", m.Name, pmu)
	}
	t.Logf("%-16s %3d of %3d common names agree; libpfm4 has the code of %d of our %d events", m.Name, agreed, common, sameCode, ours)
}

func kindOfDifference(name string) string {
	for kind, pattern := range differences {
		if regexp.MustCompile("^(" + pattern + ")$").MatchString(name) {
			return kind
		}
	}
	return ""
}
