package eventinfo

import (
	"fmt"
	"io"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/input/simulate"
)

// A Simulation says what a simulated run would do, for --dry-run.
type Simulation simulate.Description

// Write prints the description as text.
func (d Simulation) Write(w io.Writer) error {
	s := newSheet(w)
	s.rows.NoIndent = true
	for _, e := range d.Events {
		s.row(e.Name, fmt.Sprintf("%s's %s", e.PMU, e.Event))
	}
	if d.Caches != "" {
		s.printf("\nCaches: %s\n", d.Caches)
	}
	s.printf("\n%s\n\n", text.Command(d.Valgrind...))
	for _, note := range d.Notes {
		s.printf("note: %s\n", note)
	}
	return s.flush()
}
