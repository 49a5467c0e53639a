//go:build linux

package machines

import (
	"debug/elf"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/show/report"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler"
	perfrecord "github.com/hwprof/hwprof/sampler/record"
)

func cacheLinesOf(t *testing.T, r e2e.Recording) []report.CacheLine {
	t.Helper()
	return e2e.Decode[report.Data](t, e2e.Hwprof(t, t.TempDir(), "report", "--sharing", "--json", r.Path).Stdout).CacheLines
}

// overlapOf returns the milliseconds in which two CPUs were sampled, and their share of all with samples.
func overlapOf(r e2e.Recording) (milliseconds int, share float64) {
	cpus := map[int64][]int64{}
	for _, s := range r.Pprof.Sample {
		if time, cpu := s.NumLabel["time"], s.NumLabel["cpu"]; len(time) > 0 && len(cpu) > 0 && !slices.Contains(cpus[time[0]], cpu[0]) {
			cpus[time[0]] = append(cpus[time[0]], cpu[0])
		}
	}
	for _, seen := range cpus {
		milliseconds += min(len(seen)-1, 1)
	}
	return milliseconds, float64(milliseconds) / float64(max(len(cpus), 1))
}

func TestFalseSharingInARunningProgram(t *testing.T) {
	e2e.NeedStalledSamples(t)
	exe := testenv.BuildOnce(t, "sharing/gosharing/main.go")
	for range 2 {
		r := e2e.Record(t, "-e", "cpu-clock", "--labels", "cpu", "--timeline", "1ms", exe, "heap", "20000000")
		milliseconds, share := overlapOf(r)
		if milliseconds < 100 {
			continue
		}
		if share > 0.5 {
			e2e.Contains(t, strings.Join(strings.Fields(r.Summary), " "),
				"warning (false-sharing): main.meter.sent and main.meter.received", "`_ [128]byte`", "Next: hwprof report --sharing")
		}
		lines := cacheLinesOf(t, r)
		if len(lines) == 0 || lines[0].Kind != "false" || lines[0].HITM != nil {
			t.Fatalf("the lines are %+v", lines)
		}
		if a := lines[0].Accesses[0]; a.Field != "main.meter.sent" || a.Access != "atomic" || a.Line != int64(testenv.Line(t, "sharing/gosharing/main.go", "add")) {
			t.Errorf("the first access is %+v", a)
		}
		return
	}
	t.Skip("the machine is too busy to run two threads at once")
}

func TestHandedOverDataIsNotShared(t *testing.T) {
	e2e.NeedStalledSamples(t)
	t.Parallel()
	r := e2e.Record(t, testenv.BuildOnce(t, "sharing/gosharing/main.go"), "handed", "15000000")
	if lines := cacheLinesOf(t, r); lines == nil || len(lines) > 0 || strings.Contains(r.Summary, "false-sharing") {
		t.Errorf("the lines are %+v, want an empty list\n%s", lines, r.Summary)
	}
}

// contestScript has two threads add to the two fields of a meter on the heap, each time in the other's modified line.
func contestScript(t *testing.T, times uint64) fakekernel.Program {
	const buildID = "5a4e000000000000000000000000000000000001"
	exe := testenv.BuildOnce(t, "sharing/sharing.c", "-pie", "-fPIE", "-Wl,--build-id=0x"+buildID)
	file, symbols := symtest.Open(t, exe), symfile.New(symfile.Options{})
	defer symbols.Close()
	text := file.Progs[slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 })]
	program := fakekernel.Program{Name: "sharing", Mappings: []perfrecord.Mmap{
		{Path: exe, BuildID: buildID, Executable: true, Start: e2e.ProgramAt + text.Vaddr, Len: text.Memsz, Offset: text.Off},
		{Path: "[heap]", Start: e2e.HeapAt, Len: 1 << 20},
	}}
	code := insn.Open(symbols.Open(symfile.Mapping{Path: exe}))
	for thread, function := range []string{"send", "receive"} {
		f := code.Function(symtest.Address(t, exe, function))
		add := f.Insts[slices.IndexFunc(f.Insts, func(in insn.Inst) bool { return in.Kind == insn.Atomic })]
		field := e2e.HeapAt + 8*uint64(thread)
		program.Steps = append(program.Steps, fakekernel.Step{
			Times: times, CPU: thread, Thread: int32(thread), IP: e2e.ProgramAt + add.Addr, Skid: e2e.ProgramAt + add.End(),
			Served: fakekernel.Modified, Latency: 100, Addr: field, Pointer: field - uint64(add.Mem.Disp),
		})
	}
	program.Steps = slices.Repeat(program.Steps, 100)
	return program
}

func TestFalseSharingWithNoFlagsOnScriptedHardware(t *testing.T) {
	e2e.NeedStalledSamples(t)
	const times = 20_000 // of 101 cycles, which is about one period
	for name, c := range map[string]struct {
		machine e2e.ScriptedMachine
		precise int
	}{
		"Haswell":  {e2e.Scripted(fakekernel.HaswellX(), fakemachine.HaswellX(), contestScript(t, times)), 0},
		"Ice Lake": {e2e.Scripted(fakekernel.IceLakeX(), fakemachine.IceLakeX(), contestScript(t, times)), 2},
		"Zen 4":    {e2e.Scripted(fakekernel.Zen4(true), fakemachine.Zen4(true), contestScript(t, times)), 0},
	} {
		t.Run(name, func(t *testing.T) {
			c.machine.CallGraph = sampler.Auto
			r, err := c.machine.TryRequest(t, run.Request{})
			e2e.Check(t, err)
			if got := r.Event(t, "cycles").Precise; got != c.precise {
				t.Errorf("cycles has the precision %d, want %d", got, c.precise)
			}
			e2e.Contains(t, r.Summary, "warning (false-sharing): meter.sent and meter.received", "of cycles")
		})
	}
}

func TestFalseSharingFromScriptedSPE(t *testing.T) {
	e2e.NeedStalledSamples(t)
	const period = 1024
	r := e2e.Scripted(fakekernel.NeoverseWithSPE(), fakemachine.NeoverseWithSPE(), contestScript(t, period)).Record(t, "LOAD_LATENCY:ops=1024,L1_MISS:p")
	e2e.Contains(t, r.Summary, "warning (false-sharing): meter.sent and meter.received", "of LOAD_LATENCY.cycles")
	lines := cacheLinesOf(t, r)
	if len(lines) != 1 || lines[0].Kind != "false" || len(lines[0].Accesses) != 2 || lines[0].HITM != nil {
		t.Fatalf("the lines are %+v, want one, and no HITM, which SPE does not tell", lines)
	}
	for _, name := range []string{"LOAD_LATENCY", "L1_MISS"} {
		e2e.Near(t, name, r.Sum(t, name, e2e.Everywhere), 200*period, 0)
		e2e.Near(t, name+" samples on the line", *lines[0].Values[name].Samples, 190, 10)
	}
}

func TestFalseSharingFromScriptedHardware(t *testing.T) {
	e2e.NeedStalledSamples(t)
	for spec, m := range map[string]e2e.ScriptedMachine{
		"LOAD_LATENCY:sa=2003":  e2e.Scripted(fakekernel.HaswellX(), fakemachine.HaswellX(), contestScript(t, 2003)),
		"LOAD_LATENCY:ops=8192": e2e.Scripted(fakekernel.Zen4(true), fakemachine.Zen4(true), contestScript(t, 8192)),
	} {
		r := m.Record(t, spec)
		e2e.Contains(t, r.Summary, "warning (false-sharing): meter.sent and meter.received", "of LOAD_LATENCY.cycles")
		lines := cacheLinesOf(t, r)
		if len(lines) != 1 || lines[0].Kind != "false" || len(lines[0].Accesses) != 2 || lines[0].HITM == nil {
			t.Fatalf("%s: the lines are %+v", spec, lines)
		}
		e2e.Near(t, spec+": HITM samples", *lines[0].HITM, 190, 10)
	}
}
