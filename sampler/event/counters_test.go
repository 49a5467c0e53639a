package event_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/sampler/event"
)

func TestPasses(t *testing.T) {
	const memory = "L1_HIT,L1_MISS,L2_HIT,L2_MISS,L3_HIT,L3_MISS"
	const plain = "r010e,r01c2,r019c,r0151,r0280,r0185"
	for _, test := range []struct {
		cpu           string
		smt, watchdog bool
		list, want    string
	}{
		{"haswellx", false, false, memory, "[4 2]"},
		{"haswellx", true, false, memory, "[2 2 2]"},
		{"skylake", true, false, memory, "[4 2]"},
		{"skylake", true, false, plain, "[4 2]"},
		{"skylake", false, false, plain, "[6]"},
		{"skylake", true, false, "cycles,instructions,ref-cycles,page-faults,r010e,r01c2,r019c,r0151", "[8]"},
		{"skylake", true, true, "cycles,instructions,ref-cycles,page-faults,r010e,r01c2,r019c,r0151", "[7 1]"},
		{"skylake", false, false, "FRONTEND_RETIRED.DSB_MISS,FRONTEND_RETIRED.L2_MISS", "[1 1]"},
		{"icelakex", false, false, "OCR.DEMAND_DATA_RD.L3_MISS,OCR.DEMAND_RFO.L3_MISS,OCR.DEMAND_CODE_RD.L3_MISS", "[2 1]"},
		{"sapphirerapids", true, true, "BRANCHES:ppp,BRANCH_MISS:ppp", "[1 1]"},
		{"sapphirerapids", true, true, "L1_HIT,L1_MISS,L2_HIT,L2_MISS,LOAD_LATENCY_GT_4,LOAD_LATENCY_GT_8", "[4 2]"},
		{"sapphirerapids", true, false, "instructions,r1c2,r2c2,r4c2,r1c3,r2c3,r4c3,r8c3,r1c5", "[8 1]"},
		{"icelakex", true, false, "instructions,r1c2,r2c2,r4c2,r1c3,r2c3,r4c3,r8c3,r1c5", "[9]"},
		{"amdzen4", true, false, "r1,r2,r7,r4,r5,r6", "[6]"},
		{"amdzen4", true, true, "r1,r2,r7,r4,r5,r6", "[5 1]"},
		{"amdzen3", true, false, "r103,r203,r403,r803", "[3 1]"},
		{"amdzen4", true, false, "r103,r203,r1,r2,r100000003", "[4 1]"},
		{"amdzen4", true, true, "L1_MISS:p,LOADS:p,cycles:p", "[2 1]"},
		{"neoverse-n1", false, false, "cycles,r1,r2,r3,r4,r5,r8,r9", "[7 1]"},
		{"knc", false, false, "DATA_READ,HWP_L2HIT,HWP_L2MISS", "[2 1]"},
	} {
		m := cpu(t, test.cpu)
		m.SMT, m.Watchdog = test.smt, test.watchdog
		passes, err := m.Passes(parse(t, test.list))
		if err != nil {
			t.Fatal(err)
		}
		var sizes []int
		for _, pass := range passes {
			sizes = append(sizes, len(pass))
			if p, err := m.Plan(pass); err != nil || notes(p, "counters") != "" {
				t.Errorf("%v does not fit: %v", pass, err)
			}
		}
		equal(t, fmt.Sprint(test), fmt.Sprint(sizes), test.want)
		message := notes(plan(t, m, test.list), "counters")
		equal(t, "multiplexing is noted", message != "", len(passes) > 1)
		equal(t, "the watchdog is blamed in "+message, strings.Contains(message, "nmi_watchdog=0"), test.watchdog && slices.Contains([]string{"[7 1]", "[5 1]"}, test.want))
	}
}

func TestXeonPhiListWithTwoTypingErrors(t *testing.T) {
	const list = "BRANCHES:sa=1000003,BRANCHES_MISPREDICTED:sa=1000003,CPU_CLK_UNHALTED:sa=10000000,DATA_CACHE_LINES_WRITTEN_BACK:sa=1000003," +
		"DATA_PAGE_WALK:sa=1000003,EEC_STAGE_CYCLES:sa=10000000,HWP_L2MISS:sa=1000003,INSTRUCTIONS_EXECUTED:sa=10000000,L2_READ_HIT_E:sa=1000003," +
		"L2_READ_HIT_M:sa=1000003,L2_READ_HIT_S:sa=1000003,L2_RED_MISS:sa=1000003,L2_WRITE_HIT:sa=1000003,LONG_DATA_PAGE_WALK:sa=1000003," +
		"VPU_INSTRUCTIONS_EXECUTED:sa=1000003"
	m := cpu(t, "knc")
	_, err := m.Plan(parse(t, list))
	contains(t, fmt.Sprint(err), "did you mean EXEC_STAGE_CYCLES?", "did you mean L2_READ_MISS?")
	equal(t, "errors", strings.Count(fmt.Sprint(err), "\n")+1, 2)

	p := plan(t, m, strings.NewReplacer("EEC", "EXEC", "RED_", "READ_").Replace(list))
	prefetch := p.Attrs[slices.IndexFunc(p.Attrs, func(a event.Attr) bool { return a.Name == "HWP_L2MISS" })]
	equal(t, "HWP_L2MISS", fmt.Sprintf("%#x %v", prefetch.Config, prefetch.Counters), "0x10c4 [0]")
}
