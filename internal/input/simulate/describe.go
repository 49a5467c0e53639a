package simulate

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"text/tabwriter"

	"github.com/hwprof/hwprof/internal/base/text"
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
		path, _ = exec.LookPath(command[0]) // a dry run does not need the program
	}
	d := Description{Caches: s.Caches(), Valgrind: append([]string{"valgrind"}, s.arguments(path, command)...)}
	for _, attr := range s.plan.Attrs {
		d.Events = append(d.Events, describedEvent{attr.Name, attr.Event, attr.PMU})
	}
	for _, note := range s.plan.Notes {
		d.Notes = append(d.Notes, note.Message)
	}
	return d
}

// Write prints the description for a terminal.
func (d Description) Write(w io.Writer) error {
	out := bufio.NewWriter(w)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, e := range d.Events {
		fmt.Fprintf(table, "%s\t%s's %s\n", text.Safe(e.Name), e.PMU, e.Event)
	}
	_ = table.Flush() // out keeps the error
	if d.Caches != "" {
		fmt.Fprintf(out, "\nCaches: %s\n", d.Caches)
	}
	fmt.Fprintf(out, "\n%s\n\n", text.Command(d.Valgrind...))
	for _, note := range d.Notes {
		fmt.Fprintf(out, "note: %s\n", note)
	}
	return out.Flush()
}
