package event

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/catalog"
)

const maxEventFile = 32 << 20 // Intel's largest table is 4 MB

// LoadEvents adds the core events of a JSON file of perf's, Intel's or Arm's, or of all such files in a
// folder. They replace the catalog's events of the same names. A file whose name ends in .gz is unpacked.
func (m *Machine) LoadEvents(path string) error {
	paths := []string{path}
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("reading events: %w", err)
	}
	if info.IsDir() {
		paths = nil
		for _, name := range dirNames(os.DirFS(path), ".") {
			// A folder of perf's also has files that are not tables of events.
			isJSON := strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".json")
			if isJSON && !strings.Contains(name, "metric") && name != "counter.json" {
				paths = append(paths, filepath.Join(path, name))
			}
		}
	}
	var events []catalog.Event
	for _, path := range paths {
		more, err := m.readEvents(path)
		if err != nil && (!info.IsDir() || !errors.Is(err, catalog.ErrNoEvents)) {
			return fmt.Errorf("reading events from %s: %w", path, err)
		}
		m.assignPMU(more, filepath.Base(path))
		events = append(events, more...)
	}
	if len(events) == 0 {
		return fmt.Errorf("reading events from %s: %w", path, catalog.ErrNoEvents)
	}
	if m.root == nil && m.Name == "" {
		events = m.adoptPMUs(events)
	}
	m.forgetNames()
	taken := false
	for _, c := range m.cores {
		own := m.eventsFor(c, events)
		c.addEvents(own)
		taken = taken || len(own) > 0
		latency := slices.IndexFunc(own, func(e catalog.Event) bool { return strings.Contains(e.Name, "_RETIRED."+latencyOver) })
		if latency >= 0 && c.LatencyEvent == 0 { // of an Intel CPU that is newer than the catalog
			c.LatencyEvent = own[latency].Config
		}
	}
	if !taken {
		return fmt.Errorf("reading events from %s: %w", path, otherCoresError{events[0].PMU, m.title()})
	}
	return nil
}

// An otherCoresError says that a file has events, but none for this machine.
type otherCoresError struct{ pmu, cpu string }

func (e otherCoresError) Error() string {
	return fmt.Sprintf("its events are for %s, a type of core that %s lacks here; give the file of this CPU", e.pmu, e.cpu)
}

func (otherCoresError) Unwrap() error { return catalog.ErrNoEvents }

// Families of events that only one type of core has in a hybrid CPU.
var (
	bigCoreFamilies   = []string{"MEM_LOAD_RETIRED.", "MEM_INST_RETIRED.", "MEM_TRANS_RETIRED.", "TOPDOWN.", "EXE_ACTIVITY."}
	smallCoreFamilies = []string{"MEM_LOAD_UOPS_RETIRED.", "MEM_UOPS_RETIRED.", "TOPDOWN_"}
)

// assignPMU finds the type of core of a file that does not say it. Intel has one file for each type, with the
// design in its name, as in arrowlake_skymont_core.json. A file of another name is told by its events.
func (m *Machine) assignPMU(events []catalog.Event, fileName string) {
	hasAny := func(families []string) bool {
		return slices.ContainsFunc(events, func(e catalog.Event) bool {
			return slices.ContainsFunc(families, func(f string) bool { return strings.HasPrefix(strings.ToUpper(e.Name), f) })
		})
	}
	// The older big cores have the families of today's small ones.
	isOlder := m.Name != "" && !m.cores[0].AllPrecise
	if m.Vendor != Intel || isOlder || slices.ContainsFunc(events, func(e catalog.Event) bool { return e.PMU != "" }) {
		return
	}
	var pmu string
	big, small := hasAny(bigCoreFamilies), hasAny(smallCoreFamilies)
	switch {
	case big && !small:
		pmu = catalog.BigCores
	case small && !big:
		pmu = catalog.SmallCores
	}
	for _, name := range m.model.HybridPMUs() {
		design := strings.ToLower(strings.ReplaceAll(m.model.Design(name).Title, " ", ""))
		if strings.Contains(strings.ToLower(fileName), design) {
			pmu = name
		}
	}
	for i := range events {
		events[i].PMU = pmu
	}
}

// adoptPMUs makes a described CPU that the catalog lacks a hybrid one, once the user's files have events
// for several types of core. It returns the events that its cores have yet to be given.
func (m *Machine) adoptPMUs(events []catalog.Event) []catalog.Event {
	m.userEvents = append(m.userEvents, events...)
	var names []string
	for _, name := range []string{catalog.BigCores, catalog.SmallCores, catalog.LowPowerCores} {
		if slices.ContainsFunc(m.userEvents, func(e catalog.Event) bool { return e.PMU == name }) {
			names = append(names, name)
		}
	}
	if len(names) <= len(m.cores) {
		return events
	}
	m.cores = nil
	m.describePMUs(names...)
	m.finishCores()
	return m.userEvents
}

// eventsFor returns those of a user's events that belong to a core, with their precision filled in.
func (m *Machine) eventsFor(c *core, events []catalog.Event) []catalog.Event {
	var own []catalog.Event
	for _, e := range events {
		if !c.takes(e.PMU) {
			continue
		}
		design := c.Design
		if m.Vendor == Intel && m.Name == "" { // newer than the catalog, and so than Ice Lake
			design.AllPrecise, design.Small = true, e.PMU != "" && e.PMU != catalog.BigCores
		}
		if e.PreciseUnsaid && !e.Precise {
			known, _ := c.table().ByCode(e.Config, e.Config1)
			e.Precise = known.Precise || known.Name == "" && design.MeantForPEBS(e)
		}
		if e.PMU != "" {
			e.PMU = c.name
		}
		own = append(own, e)
	}
	return own
}

// takes reports whether the events for one of a hybrid CPU's PMUs, or for "" as any, belong to the core.
func (c *core) takes(pmu string) bool {
	switch {
	case pmu == "" || pmu == c.name:
		return true
	case c.name != "cpu":
		return false
	case c.Title == "" && !c.AllPrecise: // nothing tells its type
		return true
	}
	return c.AllPrecise && c.Small == (pmu == catalog.SmallCores) && pmu != catalog.LowPowerCores
}

func (m *Machine) readEvents(path string) ([]catalog.Event, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	var r io.Reader = file
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		if r, err = gzip.NewReader(file); err != nil {
			return nil, err
		}
	}
	data, err := io.ReadAll(io.LimitReader(r, maxEventFile+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxEventFile {
		return nil, fmt.Errorf("it is over %d MiB; keep only the events that you need", maxEventFile>>20)
	}
	var standard *catalog.Table
	if m.Arch == "arm64" {
		standard = catalog.ArmEvents()
	}
	return catalog.ParseJSON(data, standard)
}
