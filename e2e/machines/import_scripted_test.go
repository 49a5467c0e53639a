//go:build linux

package machines

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/show/eventinfo"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
	perfrecord "github.com/hwprof/hwprof/sampler/record"
)

func scriptedAttr(pmu uint32, config, period, fields uint64) unix.PerfEventAttr {
	return unix.PerfEventAttr{
		Type: pmu, Config: config, Sample: period, Bits: unix.PerfBitSampleIDAll | unix.PerfBitMmap2,
		Sample_type: unix.PERF_SAMPLE_IDENTIFIER | unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | fields,
	}
}

// writePerfData adds the program to a recording, and saves it as perf.data in a
// new directory. samples says how many an attr takes in a step.
func writePerfData(t *testing.T, data fakekernel.PerfData, program fakekernel.Program, samples func(attr int, s *fakekernel.Step) uint64) (dir string) {
	t.Helper()
	for _, m := range program.Mappings {
		data.Add(0, &m)
	}
	for i, s := range program.Steps {
		for attr := range data.Attrs {
			for range samples(attr, &s) {
				data.Add(attr, &perfrecord.Sample{
					Time: uint64(1 + i), Mode: perfrecord.ModeUser, Exact: true, IP: s.IP,
					Addr: s.Addr, Latency: s.Latency, DataSource: s.DataSource(), Raw: s.IBSOpRegisters(),
				})
			}
		}
	}
	dir = t.TempDir()
	e2e.PutFile(t, filepath.Join(dir, "perf.data"), data.File())
	return dir
}

// The figures are those that perf report -D prints for the sample.
func TestImportARealIBSSample(t *testing.T) {
	r := e2e.Imported(t, t.TempDir(), testenv.Shared(t, "corpus/wrapped/genoa-ibs.data"))
	byTextLabel(t, r, "ibs_op", "source", map[string]int64{"DRAM": 1_000_000})
	sample := r.Pprof.Sample[0]
	if !slices.Equal(sample.NumLabel["latency"], []int64{476}) || sample.Location[0].Address != 0xffff_ffff_8114_3526 {
		t.Errorf("got %v at %#x", sample.NumLabel, sample.Location[0].Address)
	}
}

func TestImportScripted(t *testing.T) {
	program := e2e.ChaseScript(t)

	t.Run("IBS", func(t *testing.T) {
		data := fakekernel.PerfData{
			Attrs: []unix.PerfEventAttr{scriptedAttr(11, 1<<19, 410, unix.PERF_SAMPLE_RAW)},
			Names: []string{"ibs_op/cnt_ctl=1/"}, CPU: "AuthenticAMD,25,17,1", PMUs: map[uint32]string{11: "ibs_op"},
		}
		r := e2e.Imported(t, writePerfData(t, data, program, func(_ int, s *fakekernel.Step) uint64 { return s.Times / 400 }))
		e2e.Near(t, "L1_MISS", r.Sum(t, "L1_MISS", e2e.Everywhere), 170_000, 0)
		chaseLines(t, r, map[string]int64{"chase": 300, "visit": 50, "call": 24}, "-mean", "-sample_index=LOAD_LATENCY.cycles")
		byTextLabel(t, r, "LOADS", "source", map[string]int64{"DRAM": 100_000, "HITM": 20_000, "L1": 80_000})
		byTextLabel(t, r, "LOADS", "data", map[string]int64{"visits": 20_000, "[heap]": 10_000})
	})

	t.Run("top-down", func(t *testing.T) {
		// On Skylake, 1,000 cycles are 4,000 slots: 1,000 retire, 200 + 4 × 50 are
		// wrong guesses, 600 wait for the front end, and the other 2,000 for the back end.
		data := fakekernel.PerfData{CPU: "GenuineIntel,6,85,4"}
		counts := []uint64{1000, 1000, 1200, 50, 600}
		for _, config := range []uint64{0x3c, 0x2c2, 0x10e, 0x10d, 0x19c} {
			data.Attrs = append(data.Attrs, scriptedAttr(unix.PERF_TYPE_RAW, config, 1_000_003, 0))
		}
		oneStep := fakekernel.Program{Mappings: program.Mappings, Steps: program.Steps[1:2]}
		samples := func(attr int, _ *fakekernel.Step) uint64 { return counts[attr] }
		check := func(r e2e.Recording) {
			t.Helper()
			for name, slots := range map[string]int64{"slots": 4000, "retiring": 1000, "bad_speculation": 400, "frontend_bound": 600, "backend_bound": 2000} {
				e2e.Near(t, name, r.Sum(t, "topdown."+name, e2e.At(t, "chase.c", "chase")), slots*1_000_003, 2)
			}
		}
		check(e2e.Imported(t, writePerfData(t, data, oneStep, samples), "--topdown"))

		data.CPU = ""
		dir := writePerfData(t, data, oneStep, samples)
		check(e2e.Imported(t, dir, "--topdown", "--cpu", "skylakex", "--smt", "off"))

		out := e2e.Finish(t, e2e.Command(t, dir, "import", "--topdown", "--json"))
		e2e.Near(t, "status without a CPU", out.Status, 2, 0)
		e2e.Contains(t, out.Stderr, "has only the samples", "--cpu")
		e2e.Near(t, "samples in the JSON", e2e.Decode[profile.Run](t, out.Stdout).Events[2].Samples, 1200, 0)
		e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), out.Stderr)
	})

	t.Run("top-down from the perf command that a dry run prints", func(t *testing.T) {
		for _, cpu := range strings.Fields("sandybridge haswellx skylakex icelakex sapphirerapids alderlake sierraforest amdzen3 amdzen4 k10 neoverse-n2") {
			plan := e2e.Decode[eventinfo.Plan](t, e2e.Hwprof(t, "", "record", "--dry-run", "--json", "--topdown", "--cpu", cpu).Stdout)
			data := fakekernel.PerfData{CPU: plan.CPU, PMUs: map[uint32]string{}}
			specs := strings.Split(plan.Perf, " -e ")[1:]
			for i, e := range plan.Events {
				data.Names = append(data.Names, strings.Trim(specs[i], "'"))
				config, _ := strconv.ParseUint(e.Config, 0, 64)
				attr := scriptedAttr(e.Type, config, e.Period, 0)
				attr.Ext1, _ = strconv.ParseUint(e.Config1, 0, 64)
				if data.Attrs = append(data.Attrs, attr); e.Type >= unix.PERF_TYPE_RAW {
					data.PMUs[e.Type] = e.PMU
				}
			}
			oneStep := fakekernel.Program{Mappings: program.Mappings, Steps: program.Steps[1:2]}
			r := e2e.Imported(t, writePerfData(t, data, oneStep, func(int, *fakekernel.Step) uint64 { return 50 }), "--topdown")
			if !slices.ContainsFunc(r.Pprof.Sample, ofEvent("topdown")) {
				t.Errorf("%s has no tree:\n%s", cpu, r.Summary)
			}
		}
	})
}

func TestImportOffCPU(t *testing.T) {
	t.Parallel()
	const pid, afterTheEnd, wait = 7, 1<<64 - 1<<32, 2_000_000_000
	program := e2e.ChaseScript(t)
	data := fakekernel.PerfData{Names: []string{"cpu-clock", "offcpu-time"}, Attrs: []unix.PerfEventAttr{
		scriptedAttr(unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_CPU_CLOCK, 1_000_000, 0),
		scriptedAttr(unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_BPF_OUTPUT, 1, unix.PERF_SAMPLE_RAW),
	}}
	code := program.Mappings[0]
	code.PID, code.TID = pid, pid
	data.Add(0, &code, &perfrecord.Sample{Time: 1000, PID: pid, TID: pid}, &perfrecord.Sample{Time: 3000, PID: pid, TID: pid}, &perfrecord.Exit{Time: 4000, PID: pid, TID: pid})
	raw := fakekernel.Buffer{}.U32(pid, pid).U64(wait, 2, perfrecord.ContextUser, program.Steps[1].IP, 0).U32(0)
	data.Add(1, &perfrecord.Sample{Time: afterTheEnd, Raw: raw})
	dir := t.TempDir()
	e2e.PutFile(t, filepath.Join(dir, "perf.data"), data.File())

	r := e2e.Imported(t, dir)
	e2e.Near(t, "the wait on its line", r.Sum(t, "offcpu-time", e2e.At(t, "chase.c", "chase")), wait, 0)
	if run := r.Runs[0]; run.Elapsed != 2000 || r.Event(t, "offcpu-time").Kind != profile.KindComplete || strings.Contains(r.Summary, "offcpu-time rests on") {
		t.Errorf("got %+v, want a run of 2 µs, and a wait that is timed, not estimated\n%s", run, r.Summary)
	}
}
