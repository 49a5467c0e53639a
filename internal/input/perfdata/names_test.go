package perfdata

import (
	"testing"
)

func TestNamesLoseWhatOnlySteersSampling(t *testing.T) {
	for perfName, want := range map[string]string{
		"cycles:ppp":                                "cycles",
		"cycles:Pu":                                 "cycles:u",
		"cycles:kuHG":                               "cycles:uk",
		"cpu-clock:pppH":                            "cpu-clock",
		"page-faults/period=100/u":                  "page-faults:u",
		"cpu_core/cycles:ppp/":                      "cycles",
		"cpu_atom/instructions/Pu":                  "instructions:u",
		"cpu/event=0xd1,umask=8,period=2000/pp":     "cpu/event=0xd1,umask=8/",
		"cpu/mem-loads,ldlat=30/P":                  "cpu/mem-loads,ldlat=30/",
		"armv8_cortex_a53/cycles/":                  "armv8_cortex_a53/cycles/",
		"ibs_op//":                                  "ibs_op",
		"sched:sched_switch":                        "sched:sched_switch",
		"syscalls:sys_enter_read/call-graph=dwarf/": "syscalls:sys_enter_read",
		"mem:0x1000/8:w":                            "mem:0x1000/8:w",
		"UOPS_ISSUED.ANY:c=1:precise=2:mh:pinned":   "UOPS_ISSUED.ANY:c=1",
	} {
		if got := parseName(perfName).String(); got != want {
			t.Errorf("%s is named %s, want %s", perfName, got, want)
		}
	}
}
