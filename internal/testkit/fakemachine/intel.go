package fakemachine

import (
	"fmt"
	"strings"
	"testing/fstest"
)

func intelCore(tree fstest.MapFS, name string, typ int, memLoads string) {
	Set(tree, Devices+name+"/", "type", fmt.Sprint(typ), "caps/max_precise", "3", "caps/branches", "16",
		"format/event", "config:0-7", "format/umask", "config:8-15", "format/edge", "config:18", "format/pc", "config:19",
		"format/inv", "config:23", "format/cmask", "config:24-31", "format/offcore_rsp", "config1:0-63", "format/ldlat", "config1:0-15",
		"events/cpu-cycles", "event=0x3c", "events/instructions", "event=0xc0", "events/ref-cycles", "event=0x00,umask=0x03",
		"events/branch-instructions", "event=0xc4", "events/branch-misses", "event=0xc5", "events/mem-loads", memLoads)
}

const bigLoads = "event=0xcd,umask=0x1,ldlat=3"

var slotMetrics = strings.Fields("retiring bad-spec fe-bound be-bound heavy-ops br-mispredict fetch-lat mem-bound")

// bigCore is one from Ice Lake on, with that many topdown-* events.
func bigCore(tree fstest.MapFS, name string, metrics int) {
	intelCore(tree, name, 4, bigLoads)
	Set(tree, Devices+name+"/", "format/frontend", "config1:0-23", "caps/branches", "32", "events/slots", "event=0x00,umask=0x4")
	for i, metric := range slotMetrics[:metrics] {
		Set(tree, Devices+name+"/", "events/topdown-"+metric, fmt.Sprintf("event=0x00,umask=%#x", 0x80+i))
	}
}

func goldenCove(tree fstest.MapFS, name string) {
	bigCore(tree, name, 8)
	Set(tree, Devices+name+"/", "events/mem-loads-aux", "event=0x03,umask=0x82")
}

// smallCore takes the codes of the four topdown-* events, which there are ordinary ones.
func smallCore(tree fstest.MapFS, name string, typ int, codes ...int) {
	intelCore(tree, name, typ, "event=0xd0,umask=0x5,ldlat=3")
	for i, code := range codes {
		Set(tree, Devices+name+"/", "events/topdown-"+slotMetrics[i], fmt.Sprintf("event=%#x,umask=%#x", code&0xff, code>>8))
	}
}

// HaswellX has SMT and the NMI watchdog on, an energy counter, and two memory controllers.
func HaswellX() fstest.MapFS {
	tree := x86(base(1, 1), "GenuineIntel", 6, 0x3f, 2)
	intelCore(tree, "cpu", 4, bigLoads)
	Set(tree, Devices+"cpu/", "format/any", "config:21")
	Set(tree, Devices+"power/", "type", fmt.Sprint(TypePower), "cpumask", "0", "format/event", "config:0-7",
		"events/energy-pkg", "event=0x02", "events/energy-pkg.unit", "Joules", "events/energy-pkg.scale", "2.3283064365386962890625e-10")
	for i := range 2 {
		Set(tree, fmt.Sprintf("%suncore_imc_%d/", Devices, i), "type", fmt.Sprint(20+i), "cpumask", "0",
			"format/event", "config:0-7", "format/umask", "config:8-15", "events/cas_count_read", "event=0x04,umask=0x03",
			"events/cas_count_read.unit", "MiB", "events/cas_count_read.scale", "6.103515625e-5")
	}
	return tree
}

// SapphireRapids needs mem-loads-aux, and has the topdown-* events.
func SapphireRapids() fstest.MapFS {
	tree := x86(base(1, 1), "GenuineIntel", 6, 0x8f, 8)
	goldenCove(tree, "cpu")
	return tree
}

// AlderLake is hybrid: CPUs 0 and 1 are big cores, 2 and 3 small ones.
func AlderLake() fstest.MapFS {
	tree := x86(base(1, 1), "GenuineIntel", 6, 0x97, 2)
	goldenCove(tree, "cpu_core")
	smallCore(tree, "cpu_atom", TypeAtom, 0xc2, 0x73, 0x71, 0x74)
	Set(tree, Devices, "cpu_core/cpus", "0-1", "cpu_atom/cpus", "2-3")
	return tree
}

// AlderLakeWithoutECores is a Core i5-12400. init_hw_perf_events registers cpu_atom all the same, with no CPUs.
func AlderLakeWithoutECores() fstest.MapFS {
	tree := AlderLake()
	Set(tree, Devices, "cpu_core/cpus", "0-3", "cpu_atom/cpus", "")
	return tree
}

// SkylakeX has SMT on, and no slots counter.
func SkylakeX() fstest.MapFS {
	tree := x86(base(1, 1), "GenuineIntel", 6, 0x55, 4)
	intelCore(tree, "cpu", 4, bigLoads)
	Set(tree, Devices+"cpu/", "format/any", "config:21", "format/frontend", "config1:0-23", "caps/branches", "32", "caps/pmu_name", "skylake")
	return tree
}

// IceLakeX has the slots counter, and the topdown-* events of level 1.
func IceLakeX() fstest.MapFS {
	tree := x86(base(1, 1), "GenuineIntel", 6, 0x6a, 6)
	bigCore(tree, "cpu", 4)
	Set(tree, Devices+"cpu/", "caps/pmu_name", "icelake")
	return tree
}

// IceLakeGuest is a KVM guest with counters, but without PEBS, branch records or the slots counter.
// A kernel from before td_is_visible lists slots and the topdown-* events all the same.
func IceLakeGuest(listsSlots bool) fstest.MapFS {
	tree := IceLakeX()
	Set(tree, Devices+"cpu/", "caps/max_precise", "0")
	Set(tree, "proc/sys/kernel/", "nmi_watchdog", "0")
	Remove(tree, Devices+"cpu/", "events/mem-", "caps/branches")
	if listsSlots {
		return withRelease(tree, "5.15.0")
	}
	Remove(tree, Devices+"cpu/", "events/slots", "events/topdown-")
	return tree
}

// withWideUnitMask adds the formats of umask2_show and eq_show, for the cores that have those bits.
func withWideUnitMask(tree fstest.MapFS, name string) {
	Set(tree, Devices+name+"/", "format/umask", "config:8-15,40-47", "format/eq", "config:36")
}

func skymont(tree fstest.MapFS, name string, typ int) {
	smallCore(tree, name, typ, 0x2c2, 0x73, 0x19c, 0x2a4)
	withWideUnitMask(tree, name)
}

// lunarLakeAndLater has big cores on CPUs 0 and 1, and small ones on 2 and 3.
func lunarLakeAndLater(family, model int, release string) fstest.MapFS {
	tree := x86(base(0, 1), "GenuineIntel", family, model, 1)
	bigCore(tree, "cpu_core", 8)
	withWideUnitMask(tree, "cpu_core")
	skymont(tree, "cpu_atom", TypeAtom)
	Set(tree, Devices, "cpu_core/cpus", "0-1", "cpu_atom/cpus", "2-3")
	return withRelease(tree, release)
}

// LunarLake has big cores on CPUs 0 and 1, and small ones on 2 and 3.
func LunarLake() fstest.MapFS { return lunarLakeAndLater(6, 0xbd, "6.12.0") }

// ArrowLakeH has a third type of core, on CPU 3.
func ArrowLakeH() fstest.MapFS {
	tree := lunarLakeAndLater(6, 0xc5, "6.14.0")
	smallCore(tree, "cpu_lowpower", TypeLowPower, 0x72, 0x73, 0x71, 0x74)
	Set(tree, Devices, "cpu_atom/cpus", "2", "cpu_lowpower/cpus", "3")
	return tree
}

// PantherLake is laid out like LunarLake.
func PantherLake() fstest.MapFS { return lunarLakeAndLater(6, 0xcc, "6.18.0") }

// NovaLake is laid out like LunarLake.
func NovaLake() fstest.MapFS { return lunarLakeAndLater(18, 1, "7.2.0") }

// UnknownHybrid is a CPU that its kernel knows and the catalog does not, with cores like LunarLake's.
func UnknownHybrid() fstest.MapFS { return lunarLakeAndLater(18, 0xfe, "7.9.0") }

// ClearwaterForest has small cores alone.
func ClearwaterForest() fstest.MapFS {
	tree := x86(base(0, 1), "GenuineIntel", 6, 0xdd, 0)
	skymont(tree, "cpu", 4)
	return withRelease(tree, "6.18.0")
}

// OnOlderKernel is a model of family 6 under a kernel that does not know it. The default case of
// intel_pmu_init makes one PMU for all its cores, with the architectural events alone.
func OnOlderKernel(model int) fstest.MapFS {
	tree := x86(base(1, 1), "GenuineIntel", 6, model, 1)
	intelCore(tree, "cpu", 4, "")
	Set(tree, Devices+"cpu/", "caps/pmu_name", "generic_arch_v5+", "caps/max_precise", "2")
	Remove(tree, Devices+"cpu/", "events/mem-", "format/offcore_rsp", "format/ldlat")
	return withRelease(tree, "6.1.0")
}
