package topdown

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/hwprof/hwprof/sampler/event"
)

// MIDRs without their variant and revision.
const (
	neoverseN1   = 0x410fd0c0
	neoverseV1   = 0x410fd400
	neoverseN2   = 0x410fd490
	neoverseV2   = 0x410fd4f0
	neoverseN3   = 0x410fd8e0
	neoverseV3   = 0x410fd840
	neoverseV3AE = 0x410fd830

	variantAndRevision = 0x00f0_000f
)

func armDesigns(m *event.Machine) []design {
	midr, err := strconv.ParseUint(m.CPU, 0, 64)
	if err != nil {
		return nil
	}
	var d design
	switch midr &^ variantAndRevision {
	case neoverseN1:
		d = design{title: "Neoverse N1", width: 1, clock: "CPU_CYCLES", terms: terms{
			"stalled_frontend": "STALL_FRONTEND / CPU_CYCLES",
			"stalled_backend":  "STALL_BACKEND / CPU_CYCLES",
			"not_stalled":      "1 - stalled_frontend - stalled_backend",
		}}
	case neoverseV1:
		d = neoverse("Neoverse V1", cmp.Or(m.Slots, 8))
		d.terms["frontend_bound"] = "frontend_stalls / total_slots - 4 * mispredicts_per_cycle"
		d.terms["backend_bound"] = "STALL_SLOT_BACKEND / total_slots"
	case neoverseV2:
		d = neoverse("Neoverse V2", cmp.Or(m.Slots, 8))
	case neoverseN2:
		d = neoverse("Neoverse N2", cmp.Or(m.Slots, 5))
		if midr&variantAndRevision < 3 { // before r0p3 these count one slot too many in every cycle
			d.terms["stalls"] = "STALL_SLOT - CPU_CYCLES"
			d.terms["frontend_stalls"] = "STALL_SLOT_FRONTEND - CPU_CYCLES"
		}
	case neoverseN3:
		d = neoverseWithFlushes("Neoverse N3", cmp.Or(m.Slots, 5))
	case neoverseV3, neoverseV3AE:
		d = neoverseWithFlushes("Neoverse V3", cmp.Or(m.Slots, 10))
	default:
		return nil
	}
	return []design{d}
}

// neoverse moves the four cycles that a mispredicted branch costs from the stalls to bad speculation.
func neoverse(title string, width int) design {
	return design{title: title, width: width, clock: "CPU_CYCLES", terms: terms{
		totalSlots:        fmt.Sprintf("%d * CPU_CYCLES", width),
		"retiring":        "issuing * OP_RETIRED / OP_SPEC",
		"bad_speculation": "issuing * (1 - OP_RETIRED / OP_SPEC) + 4 * mispredicts_per_cycle",
		"frontend_bound":  "frontend_stalls / total_slots - mispredicts_per_cycle",
		"backend_bound":   "STALL_SLOT_BACKEND / total_slots - 3 * mispredicts_per_cycle",

		"issuing":               "1 - stalls / total_slots",
		"stalls":                "STALL_SLOT",
		"frontend_stalls":       "STALL_SLOT_FRONTEND",
		"mispredicts_per_cycle": "BR_MIS_PRED / CPU_CYCLES",
	}}
}

// neoverseWithFlushes is for the cores that count the cycles after a flush, and split the back end's stalls.
// The formulas are those of Arm's telemetry specifications.
func neoverseWithFlushes(title string, width int) design {
	d := armCommonEvents(title, width)
	d.terms = d.terms.with(terms{
		"bad_speculation": "issuing * (1 - OP_RETIRED / OP_SPEC) + flushing",
		"frontend_bound":  "STALL_SLOT_FRONTEND / total_slots - flushing",
		"flushing":        "STALL_FRONTEND_FLUSH / CPU_CYCLES",
		"memory_bound":    "backend_bound * STALL_BACKEND_MEMBOUND / STALL_BACKEND",
		"core_bound":      "backend_bound * STALL_BACKEND_CPUBOUND / STALL_BACKEND",
	})
	return d
}

// armCommonEvents is level 1 from the events that the architecture defines, as in Linux's arm64/sbsa.json.
func armCommonEvents(title string, width int) design {
	return design{title: title, width: width, clock: "CPU_CYCLES", terms: terms{
		totalSlots:        fmt.Sprintf("%d * CPU_CYCLES", width),
		"retiring":        "issuing * OP_RETIRED / OP_SPEC",
		"bad_speculation": "issuing * (1 - OP_RETIRED / OP_SPEC)",
		"frontend_bound":  "STALL_SLOT_FRONTEND / total_slots",
		"backend_bound":   "STALL_SLOT_BACKEND / total_slots",
		"issuing":         "1 - STALL_SLOT / total_slots",
	}}
}
