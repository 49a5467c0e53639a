package event

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/machine/catalog"
)

// A Machine is what one computer offers: the one that we run on, or a CPU named to ForCPU.
type Machine struct {
	CPU    string // in perf's form, such as "GenuineIntel-6-3F-2" or an arm64 MIDR with its revision
	Name   string // the catalog's name for it, such as "haswellx"; empty when unknown
	Arch   string // "amd64" or "arm64"; empty when unknown
	Vendor Vendor

	SMT      bool
	Watchdog bool  // the NMI watchdog holds a counter
	CPUs     []int // online
	Slots    int   // on arm64, the operations that a core can issue in a cycle; 0 when unknown

	Paranoid      int // kernel.perf_event_paranoid
	MaxSampleRate int // kernel.perf_event_max_sample_rate

	root       fs.FS   // nil for a machine that ForCPU described
	release    string  // the kernel's, such as "6.12.0"
	prober     *prober // nil unless Probe was called
	model      catalog.CPU
	cores      []*core
	devices    []device        // the PMUs other than those of the cores
	userEvents []catalog.Event // kept only for adoptPMUs
	// smallCoreTables has the events of a hybrid model's types of core other than the big one.
	smallCoreTables func() []*catalog.Table
	names           func() []string // what List has, for suggestions
}

// A Vendor is whose design of counters a CPU has.
type Vendor int

// The vendors. The zero Vendor is an unknown one.
const (
	Intel Vendor = iota + 1
	AMD          // Hygon too
	Arm          // every arm64 CPU
)

func vendorOf(id, arch string) Vendor {
	name, _, _ := strings.Cut(id, "-")
	if arch == "arm64" {
		return Arm
	}
	return map[string]Vendor{"GenuineIntel": Intel, "AuthenticAMD": AMD, "HygonGenuine": AMD}[name]
}

// A device is a PMU whose folder is read when it is first needed: a server has hundreds.
type device struct {
	name string
	pmu  func() *pmu
}

const (
	defaultParanoid   = 2
	defaultSampleRate = 100_000
)

// Host describes the machine that we run on.
func Host() (*Machine, error) {
	if runtime.GOOS != "linux" {
		return ForCPU("", false)
	}
	m, err := Describe(os.DirFS("/"))
	if err == nil {
		m.Probe(context.Background())
	}
	return m, err
}

// Describe reads a machine from the folders sys and proc of root.
func Describe(root fs.FS) (*Machine, error) {
	const online = "sys/devices/system/cpu/online"
	m := &Machine{
		root:          root,
		release:       readText(root, "proc/sys/kernel/osrelease"),
		CPUs:          parseRanges(readText(root, online)),
		SMT:           readInt(root, "sys/devices/system/cpu/smt/active", 0) == 1,
		Watchdog:      readInt(root, "proc/sys/kernel/nmi_watchdog", 0) == 1,
		Paranoid:      readInt(root, "proc/sys/kernel/perf_event_paranoid", defaultParanoid),
		MaxSampleRate: readInt(root, "proc/sys/kernel/perf_event_max_sample_rate", defaultSampleRate),
	}
	if m.CPUs == nil {
		return nil, fmt.Errorf("cannot read the list of CPUs in /%s; mount sysfs on /sys", online)
	}
	m.CPU, m.Arch = identifyCPU(root, m.CPUs[0])
	m.model, _ = catalog.Find(m.CPU)
	m.Name, m.Vendor = m.model.Name, vendorOf(m.CPU, m.Arch)
	m.smallCoreTables = sync.OnceValue(func() (tables []*catalog.Table) {
		for _, name := range m.model.HybridPMUs() {
			if name != catalog.BigCores {
				tables = append(tables, m.model.Table(name))
			}
		}
		return tables
	})
	for _, name := range dirNames(root, devicesDir) {
		if isCorePMU(root, name) {
			m.addCore(readPMU(root, name))
		} else {
			m.devices = append(m.devices, device{name, sync.OnceValue(func() *pmu { return readPMU(root, name) })})
		}
	}
	m.finishCores()
	return m, nil
}

func midr(root fs.FS, cpu int) string {
	return readText(root, "sys/devices/system/cpu", "cpu"+strconv.Itoa(cpu), "regs/identification/midr_el1")
}

func identifyCPU(root fs.FS, cpu int) (id, arch string) {
	id = midr(root, cpu)
	if id != "" {
		return id, "arm64"
	}
	file, err := root.Open("proc/cpuinfo")
	if err != nil {
		return "", ""
	}
	defer file.Close()
	// The kernel writes this file as it is read, and the first CPU is enough.
	head := make([]byte, 1024)
	n, _ := file.Read(head)
	fields := map[string]string{}
	for line := range strings.Lines(string(head[:n])) {
		key, value, _ := strings.Cut(line, ":")
		key = strings.TrimSpace(key)
		if key == "" {
			break
		}
		fields[key] = strings.TrimSpace(value)
	}
	if fields["vendor_id"] == "" {
		return "", ""
	}
	model, _ := strconv.Atoi(fields["model"])
	stepping, _ := strconv.Atoi(fields["stepping"])
	return fmt.Sprintf("%s-%s-%X-%X", fields["vendor_id"], fields["cpu family"], model, stepping), "amd64"
}

// HasCounters reports whether the kernel offers the cores' hardware counters.
func (m *Machine) HasCounters() bool {
	return len(m.cores) > 0 && !m.cores[0].absent
}

// CoreTypes returns the kinds of core of a hybrid CPU, and nil for any other.
func (m *Machine) CoreTypes() []CoreType {
	var types []CoreType
	for _, c := range m.cores {
		if c.kind != "" {
			types = append(types, c.coreType())
		}
	}
	return types
}

// CorePMUs returns the names of the PMUs of the cores, such as "cpu", or "cpu_core" and "cpu_atom".
// A PMU whose cores are all absent or offline is left out.
func (m *Machine) CorePMUs() []string {
	var names []string
	for _, c := range m.cores {
		names = append(names, c.name)
	}
	return names
}

// device returns the PMU of that name, or nil.
func (m *Machine) device(name string) *pmu {
	for _, d := range m.devices {
		if d.name == name {
			return d.pmu()
		}
	}
	return nil
}

// title names the CPU in a message.
func (m *Machine) title() string {
	switch {
	case m.Name != "":
		return m.Name
	case m.CPU != "":
		return m.CPU
	}
	return "this CPU"
}
