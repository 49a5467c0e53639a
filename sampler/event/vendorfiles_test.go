package event_test

import (
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func readVendorFile(t *testing.T, name string, into any) {
	t.Helper()
	file, err := os.Open(testenv.Shared(t, "vendor-events/"+name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err == nil {
		err = json.NewDecoder(unpacked).Decode(into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// An intelEvent has the fields of Intel's files. This test reads them by itself, and shares no code with the catalog.
type intelEvent map[string]string

func (e intelEvent) number(t *testing.T, field string) uint64 {
	first, _, _ := strings.Cut(cmp.Or(e[field], "0"), ",")
	n, err := strconv.ParseUint(first, 0, 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// config lays the fields out as in IA32_PERFEVTSELx. An event of a fixed counter
// has the code of its twin on the general counters, where the kernel goes by that.
func (e intelEvent) config(t *testing.T, all []intelEvent) uint64 {
	byPseudoCode := map[string]bool{"INST_RETIRED.PREC_DIST": true, "CPU_CLK_UNHALTED.REF_TSC": true, "TOPDOWN.SLOTS": true}
	for _, twin := range all {
		if strings.HasPrefix(e["Counter"], "Fixed") && !byPseudoCode[e["EventName"]] && twin["EventName"] == e["EventName"]+"_P" {
			return twin.config(t, nil)
		}
	}
	var config uint64
	for field, bit := range map[string]int{"EventCode": 0, "UMask": 8, "EdgeDetect": 18, "Invert": 23, "CounterMask": 24, "Equal": 36, "UMaskExt": 40} {
		config |= e.number(t, field) << bit
	}
	return config
}

// Every id that Intel's map gives for one of the files at hand has that file's events, on the right type of core.
func TestEncodingsEqualIntels(t *testing.T) {
	index, err := os.ReadFile(testenv.Shared(t, "vendor-events/intel/mapfile.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(index))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	files, compared := map[string][]intelEvent{}, 0
	for _, row := range rows {
		id, name, role := row[0], "intel/"+path.Base(row[2])+".gz", row[6]
		if _, err := os.Stat(filepath.Join(testenv.Shared(t, "vendor-events"), name)); err != nil {
			continue
		}
		if files[name] == nil {
			var file struct{ Events []intelEvent }
			readVendorFile(t, name, &file)
			files[name] = file.Events
		}
		m, pmu := cpu(t, id), map[string]string{"": "cpu", "Core": "cpu_core", "Atom": "cpu_atom", "LowPower_Atom": "cpu_lowpower"}[role]
		for _, e := range files[name] {
			p := plan(t, m, pmu+"/"+e["EventName"]+"/")
			a := p.Attrs[p.Events[0].Attrs[0]]
			want := fmt.Sprintf("%s %#x %#x precise=%v", pmu, e.config(t, files[name]), e.number(t, "MSRValue"), e["Precise"] == "1")
			equal(t, e["EventName"]+" on "+id, fmt.Sprintf("%s %#x %#x precise=%v", a.PMU, a.Config, a.Config1, a.Precise > 0), want)
			compared++
		}
	}
	t.Logf("%d encodings of %d files", compared, len(files))
	equal(t, "files", len(files), 11)
}

func TestEncodingsEqualArms(t *testing.T) {
	for _, name := range []string{"neoverse-n3", "neoverse-v3"} {
		var file struct {
			Events  map[string]struct{ Code string }
			Product struct {
				Part  string `json:"part_num"`
				Slots int    `json:"num_slots"`
			} `json:"product_configuration"`
		}
		readVendorFile(t, "arm/"+name+".json.gz", &file)
		m := cpu(t, "0x410f"+strings.TrimPrefix(file.Product.Part, "0x")+"0")
		equal(t, "model and slots", fmt.Sprint(m.Name, m.Slots), fmt.Sprint(name, file.Product.Slots))
		for event, e := range file.Events {
			want, _ := strconv.ParseUint(e.Code, 0, 16)
			equal(t, event+" on "+name, plan(t, m, event).Attrs[0].Config, want)
		}
		t.Logf("%d encodings of %s", len(file.Events), name)
	}
}

func TestIDsOfNewCPUs(t *testing.T) {
	for id, want := range map[string]string{
		"GenuineIntel-6-B5": "meteorlake", "0x410fd830": "neoverse-v3", "arrowlake-h": "arrowlake",
		"AuthenticAMD-26-2": "amdzen5", "AuthenticAMD-26-11": "amdzen5", "AuthenticAMD-26-44": "amdzen5", "AuthenticAMD-26-70": "amdzen5",
		"AuthenticAMD-26-50": "amdzen6", "AuthenticAMD-26-88": "amdzen6", "AuthenticAMD-26-C0": "amdzen6", "AuthenticAMD-27-1": "",
	} {
		equal(t, id, cpu(t, id).Name, want)
	}
}

func TestVendorsFilesAsUserEvents(t *testing.T) {
	dir := testenv.Shared(t, "vendor-events")
	attrs := func(id, list string, files ...string) string {
		m := cpu(t, id)
		for _, file := range files {
			if err := m.LoadEvents(filepath.Join(dir, file+".json.gz")); err != nil {
				t.Fatal(err)
			}
		}
		var words []string
		for _, a := range plan(t, m, list).Attrs {
			words = append(words, fmt.Sprintf("%s:%#x%s", a.PMU, a.Config, strings.Repeat("p", a.Precise/2)))
		}
		return strings.Join(words, " ")
	}
	const unknown, big, small = "GenuineIntel-18-FE", "intel/novalake_coyotecove_core", "intel/pantherlake_darkmont_core"
	equal(t, "a big core's file", attrs("lunarlake", "L1_MISS", big), "cpu_core:0x10d1p cpu_atom:0x40d1p")
	equal(t, "a small core's file", attrs("alderlake", "L1_MISS", small), "cpu_core:0x8d1p cpu_atom:0x40d1p")
	equal(t, "the third type's file", attrs("arrowlake-h", "TOPDOWN_RETIRING.ALL_P", "intel/arrowlake_crestmont_core"), "cpu_atom:0x2c2p cpu_lowpower:0x72p")
	equal(t, "one file on an unknown CPU", attrs(unknown, "L1_MISS,L3_MISS,LOAD_LATENCY", big), "cpu:0x10d1p cpu:0x1d6p cpu:0x1cdp")
	equal(t, "a file for each type", attrs(unknown, "L1_MISS,LOAD_LATENCY", big, small), "cpu_core:0x10d1p cpu_atom:0x40d1p cpu_core:0x1cdp cpu_atom:0x5d0p")
	equal(t, "Arm's file", attrs("0x410fdfe0", "STALL_FRONTEND_FLUSH", "arm/neoverse-v3"), "armv8_pmuv3:0x8162")

	err := describe(t, fakemachine.AlderLakeWithoutECores()).LoadEvents(filepath.Join(dir, small+".json.gz"))
	contains(t, fmt.Sprint(err), "for cpu_atom", "lacks")
}
