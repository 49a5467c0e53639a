package metric

import (
	"slices"

	"github.com/hwprof/hwprof/sampler/event"
)

// A builtin has one formula for each way in which CPUs count its inputs. A
// machine gets the first whose events it has.
type builtin struct {
	name, group, unit, about string
	formulas                 []string
	// portable makes the last formula the fallback on any machine. Other tools' tables and simulations have its
	// events under those names, whatever the CPU.
	portable bool
}

// Builtin returns the built-in metrics that m's events allow. m may be nil.
func Builtin(m *event.Machine) []Metric {
	var metrics []Metric
	for _, d := range builtinDefinitions(m) {
		metrics = append(metrics, d.Metric)
	}
	return metrics
}

func builtinDefinitions(m *event.Machine) []*definition {
	known := map[string]bool{}
	lacks := func(name string) bool {
		if _, asked := known[name]; !asked {
			known[name] = has(m, name)
		}
		return !known[name]
	}
	var definitions []*definition
	for _, b := range builtins() {
		for i, source := range b.formulas {
			d := b.define(source)
			if b.portable && i == len(b.formulas)-1 || !slices.ContainsFunc(d.Events(), lacks) {
				definitions = append(definitions, d)
				break
			}
		}
	}
	return definitions
}

// define needs no machine: the formulas use names that every identified table has.
func (b builtin) define(source string) *definition {
	d, err := define(Metric{Name: b.name, Formula: source, Unit: b.unit, About: b.about})
	if err == nil {
		d.groups = []string{b.group}
		d.Metric, err = newLibrary(nil, nil).prepare(d)
	}
	if err != nil {
		panic(err)
	}
	return d
}

const (
	intelNarrowFlops = `FP_ARITH_INST_RETIRED.SCALAR_SINGLE + FP_ARITH_INST_RETIRED.SCALAR_DOUBLE` +
		` + 2 * FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE` +
		` + 4 * (FP_ARITH_INST_RETIRED.128B_PACKED_SINGLE + FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE)` +
		` + 8 * FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE`
	perSecond = " / duration_time / 1e9"
)

func builtins() []builtin {
	portable := func(name, group, unit, about string, formulas ...string) builtin {
		return builtin{name: name, group: group, unit: unit, about: about, formulas: formulas, portable: true}
	}
	mpki := func(name, group, misses, what string) builtin {
		return portable(name, group, "", what+" per 1,000 instructions", "1000 * "+misses+" / instructions")
	}
	return []builtin{
		portable("CPI", "pipeline", "", "cycles per instruction", "cycles / instructions"),
		portable("IPC", "pipeline", "", "instructions per cycle", "instructions / cycles"),

		portable("L1_MISS_RATIO", "cache", Percent, "loads that miss the L1 data cache", "L1_MISS / LOADS"),
		portable("L2_MISS_RATIO", "cache", Percent, "loads that miss L2, of those that reach it",
			"L2_MISS / first(L2_HIT + L2_MISS, L1_MISS)", "L2_MISS / L1_MISS"),
		portable("L3_MISS_RATIO", "cache", Percent, "loads that miss L3, of those that reach it",
			"L3_MISS / first(L3_HIT + L3_MISS, L2_MISS)", "LL_CACHE_MISS_RD / LL_CACHE_RD", "L3_MISS / L2_MISS"),
		portable("CACHE_MISS_RATIO", "generic", Percent, "the kernel's generic cache references that miss; which cache that is depends on the CPU",
			"cache-misses / cache-references"),
		portable("DTLB_MISS_RATIO", "tlb", Percent, "loads that miss the data TLB", "DTLB_MISS / LOADS"),
		portable("BRANCH_MISS_RATIO", "branch", Percent, "branches that are mispredicted", "first(BRANCH_MISS, branch-misses) / branches"),

		mpki("L1_MPKI", "cache", "L1_MISS", "L1 load misses"),
		mpki("L2_MPKI", "cache", "L2_MISS", "L2 load misses"),
		mpki("L3_MPKI", "cache", "L3_MISS", "L3 load misses"),
		mpki("DTLB_MPKI", "tlb", "DTLB_MISS", "data TLB misses"),
		mpki("BRANCH_MPKI", "branch", "first(BRANCH_MISS, branch-misses)", "mispredicted branches"),

		{name: "STALL_SHARE", group: "stalls", unit: Percent, about: "unhalted cycles in which the core was stalled", formulas: []string{
			"CYCLE_ACTIVITY.STALLS_TOTAL / cycles",
			"CYCLE_ACTIVITY.CYCLES_NO_EXECUTE / cycles",
			"CYCLE_ACTIVITY.CYCLES_NO_DISPATCH / cycles",
			"DISPATCH_STALLS / cycles",
			"(STALL_FRONTEND + STALL_BACKEND) / cycles",
		}},
		{name: "MEMORY_STALL_SHARE", group: "stalls", unit: Percent, about: "unhalted cycles stalled while waiting for memory", formulas: []string{
			"EXE_ACTIVITY.BOUND_ON_LOADS / cycles",
			"CYCLE_ACTIVITY.STALLS_MEM_ANY / cycles",
			"CYCLE_ACTIVITY.STALLS_LDM_PENDING / cycles",
			"CYCLE_ACTIVITY.STALLS_L1D_PENDING / cycles",
			"ex_no_retire.load_not_complete / cycles",
			"STALL_BACKEND_MEM / cycles",
		}},
		{name: "FRONTEND_STALL_SHARE", group: "stalls", unit: Percent, about: "unhalted cycles in which the front end delivered nothing", formulas: []string{
			"IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE / cycles",
			"de_dis_uop_queue_empty_di0 / cycles",
			"de_op_queue_empty / cycles",
			"DECODER_EMPTY / cycles",
			"STALL_FRONTEND / cycles",
		}},
		{name: "BACKEND_STALL_SHARE", group: "stalls", unit: Percent, about: "unhalted cycles in which the back end took no work", formulas: []string{
			"RESOURCE_STALLS.ANY / cycles",
			"STALL_BACKEND / cycles",
		}},

		{name: "GFLOPS", group: "flops", unit: "GFLOP/s", about: "floating-point operations per second of elapsed time, in single and double precision", formulas: []string{
			"(" + intelNarrowFlops + " + 8 * FP_ARITH_INST_RETIRED.512B_PACKED_DOUBLE + 16 * FP_ARITH_INST_RETIRED.512B_PACKED_SINGLE)" + perSecond,
			"(" + intelNarrowFlops + ")" + perSecond,
			"FP_FLOPS_RETIRED.ALL" + perSecond,
			"(FP_COMP_OPS_EXE.SSE_SCALAR_SINGLE + FP_COMP_OPS_EXE.SSE_SCALAR_DOUBLE + 2 * FP_COMP_OPS_EXE.SSE_PACKED_DOUBLE" +
				" + 4 * (FP_COMP_OPS_EXE.SSE_PACKED_SINGLE + SIMD_FP_256.PACKED_DOUBLE) + 8 * SIMD_FP_256.PACKED_SINGLE)" + perSecond,
			"fp_ret_sse_avx_ops.all" + perSecond,
		}},
		{name: "MEMORY_BANDWIDTH", group: "memory", unit: "GB/s", about: "cache lines that the cores read from memory per second of elapsed time; write-backs are not counted", formulas: []string{
			"64 * LONGEST_LAT_CACHE.MISS" + perSecond,
			"64 * (ls_any_fills_from_sys.dram_io_near + ls_any_fills_from_sys.dram_io_far)" + perSecond,
			"64 * (ls_any_fills_from_sys.mem_io_local + ls_any_fills_from_sys.mem_io_remote)" + perSecond,
			"64 * (ls_refills_from_sys.ls_mabresp_lcl_dram + ls_refills_from_sys.ls_mabresp_rmt_dram" +
				" + ls_hw_pf_dc_fill.ls_mabresp_lcl_dram + ls_hw_pf_dc_fill.ls_mabresp_rmt_dram)" + perSecond,
			"64 * (L2_DATA_READ_MISS_MEM_FILL + L2_DATA_WRITE_MISS_MEM_FILL + HWP_L2MISS)" + perSecond,
			"64 * LL_CACHE_MISS_RD" + perSecond,
		}},
	}
}
