package doctor

import (
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// corePMUs lists the kernel's drivers of the cores' counters.
func (s System) corePMUs() (names []string) {
	entries, _ := fs.ReadDir(s.Root, path.Clean(devices))
	for _, entry := range entries {
		name := entry.Name()
		if name == "cpu" || s.read(devices+name+"/cpus") != "" {
			names = append(names, name)
		}
	}
	return names
}

func (s System) counters() Check {
	c := Check{Name: "PMU", Status: OK, Found: strings.Join(s.corePMUs(), ", "), Effect: "Cycles, cache misses and the CPU's other events can be measured."}
	switch {
	case !s.Machine.HasCounters():
		c.Status, c.Found = Limited, "none"
		c.Effect = "There are no cycles, cache misses or top-down. record samples cpu-clock, and record --simulate estimates cache and branch misses."
		c.Fix = "use a kernel that knows this CPU; its log says why it found no counters.\nsudo dmesg | grep -i -e PMU -e perf"
		if s.hypervisor() != "" {
			c.Fix = "see virtual machine, below."
		}
	case s.Machine.Name == "":
		c.Status, c.Effect = Limited, "hwprof has no event table for this CPU, so only generic events, those that sysfs names and raw codes work."
		c.Fix = "give --events a folder of this CPU's events, in perf's pmu-events JSON."
	case len(s.Machine.CoreTypes()) > 0:
		c.Status, c.Effect = Note, "This CPU has several types of core. An event is summed over those that have it."
		c.Fix = "to compare runs, keep the program on one type, with taskset."
	}
	return c
}

func (s System) watchdog() Check {
	c := Check{Name: "NMI watchdog", Status: OK, Found: "off", Effect: "It takes no counter."}
	switch {
	case !s.Machine.Watchdog:
	case !s.Machine.HasCounters():
		c.Found = "on"
	default:
		c.Status, c.Found = Note, "on"
		c.Effect = "It usually holds one counter on each CPU, so events start to take turns one event sooner."
		c.Fix = "turn it off while you measure." + sysctl("nmi_watchdog", 0)
	}
	return c
}

func (s System) smt() Check {
	if !s.Machine.SMT {
		return Check{Name: "SMT", Status: OK, Found: "off", Effect: "As far as the kernel knows, each CPU has a core to itself."}
	}
	return Check{
		Name: "SMT", Status: Note, Found: "on",
		Effect: "Two threads share a core's pipeline and caches, so times, cycles and misses depend on the neighbour. Intel's cores before Ice Lake also have half as many general counters.",
		Fix:    "for steady figures keep the other thread idle, or turn SMT off.\necho off | sudo tee /sys/devices/system/cpu/smt/control",
	}
}

func (s System) precision() Check {
	const skid = "A sample of a hardware event may land some instructions after its cause, and there is no LOAD_LATENCY."
	c := Check{Name: "precise sampling", Status: Limited, Found: "none", Effect: skid}
	level := 0
	for _, pmu := range s.corePMUs() {
		n, _ := strconv.Atoi(s.read(devices + pmu + "/caps/max_precise"))
		level = max(level, n)
	}
	switch {
	case s.exists(devices + "ibs_op"):
		return s.ibs(c)
	case s.exists(devices + "arm_spe_0"):
		c.Status, c.Found, c.Effect = OK, "SPE", "L1_MISS:p and its kin name the exact instruction, and LOAD_LATENCY times loads."
	case !s.Machine.HasCounters():
		c.Effect, c.Fix = "PEBS and IBS are part of the PMU, so there is no :p and no LOAD_LATENCY.", "see PMU, above."
	case s.Machine.Arch == "arm64":
		c.Effect += " No event of Arm's counters is precise, and the kernel offers no SPE."
		c.Fix = "SPE needs a CPU that has it, bare metal or a hypervisor that passes it on, and its driver.\nsudo modprobe arm_spe_pmu"
	case level == 0 && s.hypervisor() != "":
		c.Fix = "few hypervisors pass on PEBS or IBS; use a bare-metal machine."
	case level == 0:
		c.Fix = "look for a firmware setting that turns IBS or PEBS off, and use a kernel that knows this CPU."
	case level == 1:
		c.Found, c.Effect = "PEBS, up to level 1", "A sample names the instruction after its cause."
		c.Fix = "exact addresses need the CPU's branch records, which a hypervisor may hide; use a bare-metal machine."
	default:
		c.Status, c.Found = OK, fmt.Sprintf("PEBS, up to level %d", level)
		c.Effect = "L1_MISS and its kin name the exact instruction, and LOAD_LATENCY times loads."
	}
	return c
}

func (s System) ibs(c Check) Check {
	var major, minor int
	_, unknown := fmt.Sscanf(s.release(), "%d.%d", &major, &minor)
	c.Found = "IBS"
	switch {
	case unknown == nil && major*100+minor < 602:
		c.Effect, c.Fix = "Before Linux 6.2, IBS cannot follow a process.", "record whole CPUs, with sudo and -a or -C, or use a newer kernel."
	case !s.allows(1) && !s.exists(devices+"ibs_op/format/swfilt"):
		c.Effect = "IBS sees the kernel too, so :p and LOAD_LATENCY are refused to this user."
		c.Fix = "use Linux 6.14 or later, or sudo, or lower the paranoid level." + sysctl("perf_event_paranoid", 1)
	default:
		c.Status, c.Effect = OK, "L1_MISS:p and its kin name the exact instruction, and LOAD_LATENCY times loads that miss L1."
	}
	return c
}
