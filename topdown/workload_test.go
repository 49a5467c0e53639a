package topdown_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

// A cpu is a machine that has a model, with the facts that tests need of it.
type cpu struct {
	id     string
	width  float64 // slots in a cycle; 0 for a stall breakdown
	levels int
}

var cpus = []cpu{
	{"sandybridge", 4, 3}, {"jaketown", 4, 3}, {"ivybridge", 4, 3}, {"ivytown", 4, 3}, {"haswell", 4, 3}, {"haswellx", 4, 3},
	{"broadwell", 4, 3}, {"broadwellde", 4, 3}, {"broadwellx", 4, 3}, {"skylake", 4, 3}, {"skylakex", 4, 3}, {"cascadelakex", 4, 3},
	{"icelake", 5, 3}, {"icelakex", 5, 3}, {"tigerlake", 5, 3}, {"rocketlake", 5, 3},
	{"sapphirerapids", 6, 3}, {"emeraldrapids", 6, 3}, {"graniterapids", 6, 3}, {"alderlake", 6, 3}, {"meteorlake", 6, 3},
	{"lunarlake", 8, 3}, {"arrowlake", 8, 3}, {arrowLakeH, 8, 3}, {"pantherlake", 8, 3}, {"novalake", 8, 3}, {"clearwaterforest", 8, 1},
	{"elkhartlake", 4, 1}, {"snowridgex", 4, 1}, {"alderlaken", 5, 1}, {"sierraforest", 6, 1}, {"grandridge", 6, 1},
	{"amdzen4", 6, 2}, {"amdzen5", 8, 2}, {"amdzen6", 8, 2}, {"amdzen2", 0, 2}, {"amdzen3", 0, 2}, {"AuthenticAMD-16-2", 0, 2},
	{neoverseN1, 0, 1}, {neoverseV1, 8, 1}, {neoverseN2, 5, 1}, {neoverseN2r0p3, 5, 1}, {neoverseV2, 8, 1},
	{neoverseN3, 5, 2}, {neoverseV3, 10, 2},
}

const (
	neoverseN1     = "0x00000000410fd0c0"
	neoverseV1     = "0x00000000411fd401"
	neoverseN2     = "0x00000000410fd490"
	neoverseN2r0p3 = "0x00000000410fd493"
	neoverseV2     = "0x00000000410fd4f0"
	neoverseN3     = "0x00000000410fd8e0"
	neoverseV3     = "0x00000000410fd840"
	arrowLakeH     = "GenuineIntel-6-C5"
)

func cpuNamed(id string) cpu {
	return cpus[slices.IndexFunc(cpus, func(c cpu) bool { return c.id == id })]
}

func modelOf(t testing.TB, id string, smt bool) (*event.Machine, *topdown.Model) {
	t.Helper()
	machine, err := event.ForCPU(id, smt)
	if err != nil {
		t.Fatal(err)
	}
	model, err := topdown.For(machine)
	if err != nil {
		t.Fatal(err)
	}
	return machine, model
}

func planOf(t testing.TB, machine *event.Machine, model *topdown.Model, level int) *event.Plan {
	t.Helper()
	texts, err := model.Specs(level)
	if err != nil {
		t.Fatal(err)
	}
	specs, err := event.Parse(texts...)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := machine.Plan(specs)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// A workload is the truth about a piece of code, from which a CPU's counts follow.
type workload struct {
	cycles float64
	// Shares of the slots; the back end has the rest.
	retiring, bad, frontend, contention float64
	// Fractions of their parents.
	heavy, mispredicts, latency, memory float64
	alone                               float64 // the part of the time with an idle sibling thread
}

func (w workload) backend() float64 { return 1 - w.retiring - w.bad - w.frontend - w.contention }

func randomWorkload(r *rand.Rand) workload {
	between := func(low, high float64) float64 { return low + (high-low)*r.Float64() }
	parts := []float64{between(0.1, 2), between(0.1, 1), between(0.1, 1), between(0.1, 2)}
	sum := parts[0] + parts[1] + parts[2] + parts[3]
	return workload{
		cycles: between(1e9, 1e11), retiring: parts[0] / sum, bad: parts[1] / sum, frontend: parts[2] / sum,
		heavy: between(0, 0.5), mispredicts: between(0.5, 1), latency: between(0, 1), memory: between(0.1, 0.9), alone: between(0, 1),
	}
}

// counts returns what each event would count, by its name in upper case.
func (w workload) counts(c cpu, smt bool) map[string]float64 {
	cycles, slots := w.cycles, w.cycles*c.width
	if smt && !strings.HasPrefix(c.id, "amd") && !strings.HasPrefix(c.id, "0x") {
		slots *= (1 + w.alone) / 2
	}
	retired, bad, frontend, backend := w.retiring*slots, w.bad*slots, w.frontend*slots, w.backend()*slots
	issued, recovery, mispredicts := retired+0.7*bad, 0.3*bad/4, bad/60
	var dropped, clearSlots float64
	if c.width == 5 || c.width == 6 {
		dropped = min(frontend, bad) / 10
	}
	if c.width == 5 {
		clearSlots = min(backend, bad) / 10
	}

	// The cycles in which the back end held the core up, and why.
	held := w.backend() * cycles
	stores, loads, fewUops := 0.1*w.memory*held, 0.9*w.memory*held, 0.5*(1-w.memory)*held
	stalls := held - fewUops - stores

	// Arm counts the cycles after a mispredict as stalls.
	armMispredicts := w.bad * cycles / 16
	armPenalty, frontendPenalty, extra := 4*armMispredicts*c.width, 0.25, 0.0
	switch c.id {
	case neoverseV1, neoverseN3, neoverseV3:
		frontendPenalty = 1
	case neoverseN2:
		extra = cycles
	}

	counts := map[string]float64{}
	set := func(value float64, names string) {
		for name := range strings.FieldsSeq(strings.ToUpper(names)) {
			counts[name] = value
		}
	}
	set(cycles, "CPU_CLK_UNHALTED.THREAD CPU_CLK_UNHALTED.CORE ls_not_halted_cyc CPU_CYCLES")
	set(cycles/30, "CPU_CLK_UNHALTED.REF_XCLK")
	set(cycles/30*w.alone, "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE")
	set(slots, "TOPDOWN.SLOTS")
	set(retired, "UOPS_RETIRED.RETIRE_SLOTS UOPS_RETIRED.SLOTS topdown-retiring TOPDOWN_RETIRING.ALL TOPDOWN_RETIRING.ALL_P ex_ret_ops OP_RETIRED")
	set(issued, "UOPS_ISSUED.ANY")
	set(retired+bad, "de_src_op_disp.all")
	set(recovery, "INT_MISC.RECOVERY_CYCLES")
	set(2*recovery, "INT_MISC.RECOVERY_CYCLES_ANY")
	set(bad, "TOPDOWN_BAD_SPECULATION.ALL TOPDOWN_BAD_SPECULATION.ALL_P")
	set(bad-dropped+clearSlots, "topdown-bad-spec")
	set(frontend, "TOPDOWN_FE_BOUND.ALL TOPDOWN_FE_BOUND.ALL_P de_no_dispatch_per_slot.no_ops_from_frontend")
	set(frontend+dropped, "IDQ_UOPS_NOT_DELIVERED.CORE IDQ_BUBBLES.CORE topdown-fe-bound")
	set(dropped, "INT_MISC.UOP_DROPPING")
	set(backend, "TOPDOWN_BE_BOUND.ALL TOPDOWN_BE_BOUND.ALL_P de_no_dispatch_per_slot.backend_stalls")
	set(backend-clearSlots, "TOPDOWN.BACKEND_BOUND_SLOTS topdown-be-bound")
	set(clearSlots/5, "INT_MISC.CLEARS_COUNT")
	set(w.contention*slots, "de_no_dispatch_per_slot.smt_contention")

	set(armMispredicts, "BR_MIS_PRED")
	set(armPenalty/c.width, "STALL_FRONTEND_FLUSH")
	set(held, "STALL_BACKEND")
	set(w.memory*held, "STALL_BACKEND_MEMBOUND")
	set((1-w.memory)*held, "STALL_BACKEND_CPUBOUND")
	set(retired+bad-armPenalty, "OP_SPEC")
	set(frontend+backend+armPenalty+extra, "STALL_SLOT")
	set(frontend+frontendPenalty*armPenalty+extra, "STALL_SLOT_FRONTEND")
	set(backend+(1-frontendPenalty)*armPenalty, "STALL_SLOT_BACKEND")

	set(w.heavy*retired, "UOPS_RETIRED.HEAVY topdown-heavy-ops ex_ret_ucode_ops")
	set(0.1*retired, "UOPS_RETIRED.MACRO_FUSED")
	set((1.1-w.heavy)*retired, "INST_RETIRED.ANY")
	set(w.heavy*issued, "IDQ.MS_UOPS")
	if c.width == 5 { // half of the heavy operations come from the complex decoder
		set(w.heavy/2*issued, "IDQ.MS_UOPS")
	}
	set(0.3*issued, "IDQ.MITE_UOPS")
	set(0.05*issued, "UOPS_DECODED.DEC0:cmask=1")
	set(0.05*issued+w.heavy/2*0.3*issued, "UOPS_DECODED.DEC0")
	set(w.mispredicts*mispredicts, "BR_MISP_RETIRED.ALL_BRANCHES ex_ret_brn_misp")
	set((1-w.mispredicts)*mispredicts, "MACHINE_CLEARS.COUNT resyncs_or_nc_redirects bp_redirects.resync bp_fe_redir.resync")
	set(w.mispredicts*bad, "TOPDOWN.BR_MISPREDICT_SLOTS topdown-br-mispredict")
	set(w.latency*frontend+dropped, "topdown-fetch-lat")
	set((w.latency*frontend+dropped)/c.width, "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE")
	set(w.latency*frontend/c.width, "de_no_dispatch_per_slot.no_ops_from_frontend:cmask="+strconv.Itoa(int(c.width)))

	set(w.latency*w.frontend*cycles, "IDQ_BUBBLES.FETCH_LATENCY")

	set(w.memory*backend, "TOPDOWN.MEMORY_BOUND_SLOTS topdown-mem-bound")
	set(held, "ex_no_retire.not_complete")
	set(w.memory*held, "ex_no_retire.load_not_complete")
	set(stores, "RESOURCE_STALLS.SB EXE_ACTIVITY.BOUND_ON_STORES")
	set(stalls, "CYCLE_ACTIVITY.STALLS_TOTAL CYCLE_ACTIVITY.CYCLES_NO_EXECUTE CYCLE_ACTIVITY.CYCLES_NO_DISPATCH")
	set(0.6*fewUops, "EXE_ACTIVITY.1_PORTS_UTIL")
	set(0.4*fewUops/w.retiring, "EXE_ACTIVITY.2_PORTS_UTIL")
	set(0.2*fewUops, "RS_EVENTS.EMPTY_CYCLES")
	busy := cycles - stalls
	for i, count := range []float64{busy, busy - fewUops, busy - 1.4*fewUops} {
		n := strconv.Itoa(i + 1)
		set(count, "UOPS_EXECUTED.CYCLES_GE_"+n+"_UOP_EXEC UOPS_EXECUTED.CYCLES_GE_"+n+"_UOPS_EXEC UOPS_DISPATCHED.THREAD:cmask="+n)
		if smt { // the event counts both threads
			count *= 2
		}
		set(count, "UOPS_EXECUTED.CORE:cmask="+n)
	}

	// Of the load stalls, 10% are at L1, 10% at L2, 10% at L3 and 70% at DRAM.
	set(loads, "CYCLE_ACTIVITY.STALLS_MEM_ANY CYCLE_ACTIVITY.STALLS_LDM_PENDING EXE_ACTIVITY.BOUND_ON_LOADS")
	set(0.1*loads, "MEMORY_STALLS.L1 MEMORY_STALLS.L2 MEMORY_STALLS.L3")
	set(0.7*loads, "MEMORY_STALLS.MEM")
	set(0.9*loads, "CYCLE_ACTIVITY.STALLS_L1D_MISS CYCLE_ACTIVITY.STALLS_L1D_PENDING MEMORY_ACTIVITY.STALLS_L1D_MISS")
	set(0.8*loads, "CYCLE_ACTIVITY.STALLS_L2_MISS CYCLE_ACTIVITY.STALLS_L2_PENDING MEMORY_ACTIVITY.STALLS_L2_MISS")
	set(0.7*loads, "CYCLE_ACTIVITY.STALLS_L3_MISS MEMORY_ACTIVITY.STALLS_L3_MISS")
	set(loads/300, "MEM_LOAD_UOPS_RETIRED.L3_HIT MEM_LOAD_UOPS_RETIRED.LLC_HIT MEM_LOAD_UOPS_RETIRED.L3_MISS MEM_LOAD_UOPS_RETIRED.LLC_MISS MEM_LOAD_UOPS_MISC_RETIRED.LLC_MISS")
	set(loads/100, "MEM_LOAD_RETIRED.L2_HIT MEM_LOAD_RETIRED.FB_HIT")
	set(loads/50, "MEM_LOAD_RETIRED.L1_MISS")
	set(loads/200, "L1D_PEND_MISS.FB_FULL:cmask=1 L1D_PEND_MISS.FB_FULL_PERIODS")
	return counts
}

// shares returns the truth by node.
func (w workload) shares() map[string]float64 {
	return map[string]float64{
		"retiring": w.retiring, "bad_speculation": w.bad, "frontend_bound": w.frontend, "backend_bound": w.backend(),
		"retiring.heavy_operations":          w.retiring * w.heavy,
		"bad_speculation.branch_mispredicts": w.bad * w.mispredicts,
		"frontend_bound.fetch_latency":       w.frontend * w.latency,
		"backend_bound.memory_bound":         w.backend() * w.memory,
	}
}

// bareName turns cpu_core/X,cmask=1/:sa=7 into X:CMASK=1, a key of workload.counts.
func bareName(spec string) string {
	spec, _, _ = strings.Cut(spec, ":sa=")
	name := strings.ToUpper(strings.NewReplacer("cpu_core/", "", "cpu_atom/", "", "cpu_lowpower/", "", "/", "", ",", ":").Replace(spec))
	if name == "SLOTS" {
		return "TOPDOWN.SLOTS"
	}
	return name
}

// countsFor returns the counts of those specs that start with prefix.
func countsFor(t testing.TB, specs []string, prefix string, all map[string]float64) []topdown.Count {
	t.Helper()
	var counts []topdown.Count
	for _, spec := range specs {
		value, ok := all[bareName(spec)]
		if !ok {
			t.Fatalf("the workload does not count %s", spec)
		}
		if name, _, _ := strings.Cut(spec, ":sa="); strings.HasPrefix(name, prefix) {
			counts = append(counts, topdown.Count{Name: name, Event: name, Value: value})
		}
	}
	return counts
}
