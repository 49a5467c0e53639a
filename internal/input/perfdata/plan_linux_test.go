package perfdata

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

func (t *tally) rules() string {
	var rules []string
	for _, note := range t.Plan.Notes {
		rules = append(rules, note.Rule)
	}
	return strings.Join(rules, " ")
}

func ibsRecording(fields, config uint64) *fakekernel.PerfData {
	p := &fakekernel.PerfData{
		Attrs: []unix.PerfEventAttr{sampling(11, config, 100_003, fields)},
		Names: []string{"ibs_op//"}, CPU: "AuthenticAMD,25,17,1", PMUs: map[uint32]string{11: "ibs_op"},
	}
	p.Add(0, &record.Sample{Time: 1, Readings: []record.Reading{{Value: 1}}})
	return p
}

func TestIBSEventsFollowWhatWasRecorded(t *testing.T) {
	const memory = "LOADS STORES L1_HIT L1_MISS L2_HIT L2_MISS L3_HIT L3_MISS DTLB_MISS"
	const ops, l3MissOnly = 1 << 19, 1 << 16
	for _, c := range []struct {
		fields, config uint64
		names, rules   string
	}{
		{unix.PERF_SAMPLE_RAW, ops, "ibs_op LOAD_LATENCY " + memory + " BRANCHES BRANCH_MISS", "load-latency"},
		{unix.PERF_SAMPLE_DATA_SRC | unix.PERF_SAMPLE_WEIGHT_STRUCT, 0, "ibs_op LOAD_LATENCY " + memory, "load-latency ibs-cycles"},
		{unix.PERF_SAMPLE_DATA_SRC, ops, "ibs_op " + memory, ""},
		{unix.PERF_SAMPLE_RAW, ops | l3MissOnly, "ibs_op", "ibs-filtered"},
		{0, ops, "ibs_op", "ibs-undecoded"},
	} {
		got := mustRead(t, ibsRecording(c.fields, c.config).File())
		if got.names() != c.names || got.rules() != c.rules || got.attrs[0].period != 100_000 {
			t.Errorf("got %q with notes %q and period %d, want %+v", got.names(), got.rules(), got.attrs[0].period, c)
		}
	}
}

func TestIBSFetchErratum(t *testing.T) {
	for cpu, want := range map[string]string{"AuthenticAMD,25,17,1": "ibs_fetch ITLB_MISS ICACHE_MISS", "AuthenticAMD,25,1,1": "ibs_fetch ITLB_MISS"} {
		p := ibsRecording(unix.PERF_SAMPLE_RAW, 0)
		p.CPU, p.PMUs[11] = cpu, "ibs_fetch"
		if got := mustRead(t, p.File()); got.names() != want {
			t.Errorf("%s gives %q", cpu, got.names())
		}
	}
}

// These are the attrs of perf mem record on Alder Lake.
func TestHybridLoadLatency(t *testing.T) {
	p := &fakekernel.PerfData{
		Names: []string{"cpu_core/mem-loads-aux/", "cpu_core/mem-loads,ldlat=30/", "cpu_atom/mem-loads,ldlat=30/P", "cpu_core/mem-stores/P", "cpu_atom/mem-stores/P"},
		CPU:   "GenuineIntel,6,151,2", PMUs: map[uint32]string{4: "cpu_core", 8: "cpu_atom"},
	}
	for _, a := range [][3]uint64{{4, 0x8203}, {4, 0x1cd, 30}, {8, 0x5d0, 30}, {4, 0x2cd}, {8, 0x6d0}} {
		attr := sampling(uint32(a[0]), a[1], 1000, unix.PERF_SAMPLE_DATA_SRC|unix.PERF_SAMPLE_WEIGHT_STRUCT)
		attr.Ext1, attr.Bits = a[2], attr.Bits|unix.PerfBitPreciseIPBit2
		p.Attrs = append(p.Attrs, attr)
	}
	got := mustRead(t, p.File())
	events := got.Plan.Events
	if got.names() != "LOAD_LATENCY mem-stores" || !events[0].Latency || events[1].Latency ||
		!slices.Equal(events[0].Attrs, []int{1, 2}) || !slices.Equal(events[1].Attrs, []int{3, 4}) || got.Plan.Attrs[2].CoreType != "atom" {
		t.Errorf("got %+v", got.Plan)
	}
}

func TestOnlyEqualEventsAreSummedOverCoreTypes(t *testing.T) {
	p := &fakekernel.PerfData{
		Names: []string{"cpu_core/event=0xc2/u", "cpu_atom/event=0xc2/u", "cpu_core/slots/", "cpu_atom/branches/", "cpu_core/branches/"},
		CPU:   "GenuineIntel,6,151,2", PMUs: map[uint32]string{4: "cpu_core", 8: "cpu_atom"},
	}
	for _, a := range [][2]uint64{{4, 0xc2}, {8, 0xc2}, {4, 0x400}, {8, 0xc4}, {4, 0xc4}} {
		p.Attrs = append(p.Attrs, sampling(uint32(a[0]), a[1], 1000, 0))
	}
	if got := mustRead(t, p.File()).names(); got != "cpu_core/event=0xc2/:u cpu_atom/event=0xc2/:u cpu_core/slots/ branches" {
		t.Errorf("got %q", got)
	}
}

func TestEventsAreKnownByTheirCodeAndNamedApart(t *testing.T) {
	miss := sampling(unix.PERF_TYPE_RAW, 0x8d1, 2000, 0)
	p := &fakekernel.PerfData{
		Attrs: []unix.PerfEventAttr{miss, miss, miss, miss, miss},
		Names: []string{"r8d1:pp", "r8d1", "r8d1#2", "samples", "L2_HIT"}, CPU: "GenuineIntel,6,63,2",
	}
	got := mustRead(t, p.File())
	otherEvent := func(e event.Event) bool { return e.Event != "MEM_LOAD_UOPS_RETIRED.L1_MISS" }
	if got.names() != "r8d1 r8d1#2 r8d1#2#2 samples#2 L2_HIT" || slices.ContainsFunc(got.Plan.Events, otherEvent) || got.rules() != "maybe-multiplexed" {
		t.Errorf("got %+v with notes %q", got.Plan.Events, got.rules())
	}
}

func TestNothingToImport(t *testing.T) {
	for want, attr := range map[string]unix.PerfEventAttr{
		"perf inject --itrace": sampling(8, 0, 1, 0),
		"hwprof check":         sampling(unix.PERF_TYPE_HARDWARE, 0, 0, 0),
	} {
		p := fakekernel.PerfData{Attrs: []unix.PerfEventAttr{attr}, PMUs: map[uint32]string{8: "cs_etm"}}
		if _, err := readBytes(p.File()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want advice to use %s", err, want)
		}
	}
}

func TestInheritedReadingsRisePerThread(t *testing.T) {
	p := faults(0)
	p.Attrs[0].Sample_type |= unix.PERF_SAMPLE_READ
	p.Attrs[0].Bits |= unix.PerfBitInherit
	for i, r := range [][2]uint64{{1, 100}, {2, 150}, {1, 210}, {2, 150}} {
		p.Add(0, &record.Sample{Time: uint64(i + 1), TID: int32(r[0]), Readings: []record.Reading{{Value: r[1]}}})
	}
	if got := mustRead(t, p.File()).attrs[0]; got.samples != 3 || got.period != 210+150 {
		t.Errorf("got %+v", got)
	}
}
