package simulate

import (
	"slices"
)

// A Description says what a run would do, for --dry-run.
type Description struct {
	Events   []describedEvent `json:"events"`
	Caches   string           `json:"caches,omitempty"`
	Valgrind []string         `json:"valgrind"` // but for the names of its files
	Notes    []string         `json:"notes"`
}

type describedEvent struct {
	Name  string `json:"name"`
	Event string `json:"event"`
	PMU   string `json:"pmu"`
}

// Describe tells how a command would be run. It may be empty.
func (s *Simulator) Describe(command []string) Description {
	var path string
	if len(command) > 0 {
		path = loadedProgram(command[0]) // a dry run does not need the program
	}
	tool := s.tool.forProgram(path)
	d := Description{Caches: s.Caches(), Valgrind: slices.Concat([]string{"valgrind"}, s.options(tool, path), []string{"--"}, command)}
	for _, attr := range s.plan.Attrs {
		d.Events = append(d.Events, describedEvent{attr.Name, attr.Event, string(tool)})
	}
	for _, note := range s.plan.Notes {
		d.Notes = append(d.Notes, note.Message)
	}
	return d
}
