package event

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/catalog"
)

// The kernel numbers these PMUs at boot. A described machine uses common values.
const (
	usualAtomType     = 10 // and one more for the low-power cores
	usualIBSFetchType = 10
	usualIBSOpType    = 11
)

const describedArmPMU = "armv8_pmuv3"

// ForCPU describes a machine with the given CPU, as a kernel that knows it would drive it.
// id is in perf's form ("GenuineIntel-6-3F", or an arm64 MIDR) or a name of the
// catalog ("haswellx"). An empty id, or one in perf's form that the catalog
// lacks, gives a machine that knows only the kernel's generic names.
func ForCPU(id string, smt bool) (*Machine, error) {
	id = strings.TrimSpace(id)
	m := &Machine{SMT: smt, Paranoid: defaultParanoid, MaxSampleRate: defaultSampleRate}
	var known bool
	m.model, known = catalog.Find(id)
	m.Name, m.Slots = m.model.Name, m.model.Slots
	m.CPU, m.Arch = catalog.Normalize(id)
	switch {
	case m.CPU != "" || id == "":
	case known:
		m.CPU, m.Arch = catalog.Normalize(m.model.ID)
	default:
		return nil, unknownCPU(id)
	}
	if !known && len(catalog.Steppings(m.CPU)) > 0 {
		return nil, fmt.Errorf("CPU %s needs its stepping, which tells %s apart; use one of those names", id, strings.Join(catalog.Steppings(m.CPU), " and "))
	}
	m.Vendor, m.Watchdog = vendorOf(m.CPU, m.Arch), m.Arch == "amd64"
	m.finishCores()
	if m.Vendor == AMD {
		m.describeIBS()
	}
	if strings.HasPrefix(m.Name, "neoverse") {
		m.describeSPE()
	}
	return m, nil
}

func unknownCPU(id string) error {
	var names []string
	for _, cpu := range catalog.CPUs() {
		names = append(names, cpu.Name)
	}
	return fmt.Errorf("unknown CPU %q%s give a name from hwprof list --cpus, or perf's form such as GenuineIntel-6-3F",
		id, didYouMean(text.Nearest(id, names)))
}

// didYouMean joins a complaint to the advice that follows it.
func didYouMean(names []string) string {
	if len(names) == 0 {
		return ";"
	}
	return " (did you mean " + strings.Join(names, " or ") + "?);"
}

// describeCores adds the PMUs that the kernel would make for the cores of m's model.
func (m *Machine) describeCores() {
	switch {
	case m.Vendor == Arm:
		m.describePMUs(describedArmPMU)
	case m.model.HybridPMUs() != nil:
		m.describePMUs(m.model.HybridPMUs()...)
	default:
		m.describePMUs("cpu")
	}
}

func (m *Machine) describePMUs(names ...string) {
	const appleImplementer = 0x61
	id, _ := strconv.ParseUint(m.CPU, 0, 64)
	types := map[string]uint32{catalog.SmallCores: usualAtomType, catalog.LowPowerCores: usualAtomType + 1}
	for _, name := range names {
		c := newCore(&pmu{name: name, typ: cmp.Or(types[name], typeRaw), events: map[string]string{}}, m.model, name)
		c.apple = id>>24 == appleImplementer
		c.formats = m.usualFormats()
		if c.WideUnitMask {
			c.formats["umask"], c.formats["eq"] = "config:8-15,40-47", "config:36"
		}
		if c.Title != "" {
			c.caps = map[string]string{"max_precise": strconv.Itoa(c.MaxPrecise)}
		}
		if c.LatencyEvent != 0 {
			c.events["mem-loads"] = fmt.Sprintf("config=%#x,ldlat=3", c.LatencyEvent)
		}
		if c.LatencyLeader {
			c.events[latencyLeader] = "event=0x03,umask=0x82"
		}
		for i, name := range slotMetrics[:c.SlotMetrics] {
			c.events["slots"] = "event=0x00,umask=0x4"
			c.events[name] = fmt.Sprintf("event=0x00,umask=%#x", 0x80+i)
		}
		for i, code := range c.SlotEvents {
			c.events[slotMetrics[i]] = fmt.Sprintf("config=%#x", code)
		}
		m.cores = append(m.cores, c)
	}
}

func (m *Machine) usualFormats() map[string]string {
	if m.Arch == "arm64" {
		return map[string]string{"event": "config:0-15", "long": "config1:0"}
	}
	formats := map[string]string{"event": "config:0-7,32-35", "umask": "config:8-15", "edge": "config:18", "inv": "config:23", "cmask": "config:24-31"}
	if m.Vendor != AMD {
		maps.Copy(formats, map[string]string{
			"event": "config:0-7", "pc": "config:19", "any": "config:21",
			"offcore_rsp": "config1:0-63", "ldlat": "config1:0-15", "frontend": "config1:0-23",
		})
	}
	return formats
}

func (m *Machine) describeIBS() {
	op := &pmu{name: "ibs_op", ibs: true, typ: usualIBSOpType, formats: map[string]string{"cnt_ctl": "config:19"}}
	fetch := &pmu{name: "ibs_fetch", ibs: true, typ: usualIBSFetchType, formats: map[string]string{"rand_en": "config:57"}}
	if m.cores[0].Zen >= 4 {
		op.formats["l3missonly"], fetch.formats["l3missonly"] = "config:16", "config:59"
	}
	for _, p := range []*pmu{fetch, op} {
		m.devices = append(m.devices, device{p.name, func() *pmu { return p }})
	}
}
