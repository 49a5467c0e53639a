package event

import (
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

// LoadEvents adds the core events of a file in perf's pmu-events JSON, or of all
// such files in a folder. They replace the catalog's events of the same names.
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
			if strings.EqualFold(filepath.Ext(name), ".json") && !strings.Contains(name, "metric") && name != "counter.json" {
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
		events = append(events, more...)
	}
	if len(events) == 0 {
		return fmt.Errorf("reading events from %s: %w", path, catalog.ErrNoEvents)
	}
	m.forgetNames()
	for _, c := range m.cores {
		base := c.table
		c.setTable(func() *catalog.Table {
			base().Add(events, c.name)
			return base()
		})
		const latencyName = "_RETIRED." + latencyOver
		if i := slices.IndexFunc(events, func(e catalog.Event) bool {
			return strings.Contains(e.Name, latencyName) && (e.PMU == "" || e.PMU == c.name)
		}); i >= 0 && c.LatencyEvent == 0 {
			c.LatencyEvent = events[i].Config // of an Intel CPU that is newer than the catalog
		}
	}
	return nil
}

func (m *Machine) readEvents(path string) ([]catalog.Event, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxEventFile+1))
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
