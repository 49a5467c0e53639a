package run

import (
	"bufio"
	"fmt"
	"io"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/input/simulate"
	"github.com/hwprof/hwprof/internal/show/table"
)

// A SimulationPlan says what a simulated run would do, for --dry-run.
type SimulationPlan simulate.Description

// Write prints the plan as text.
func (p SimulationPlan) Write(w io.Writer) error {
	out := bufio.NewWriter(w)
	events := table.Table{Columns: []table.Column{{Left: true}, {Left: true}}, NoIndent: true}
	for _, e := range p.Events {
		events.Add(e.Name, fmt.Sprintf("%s's %s", e.PMU, e.Event))
	}
	events.Write(out)
	if p.Caches != "" {
		fmt.Fprintf(out, "\nCaches: %s\n", p.Caches)
	}
	fmt.Fprintf(out, "\n%s\n\n", text.Command(p.Valgrind...))
	for _, note := range p.Notes {
		fmt.Fprintf(out, "note: %s\n", note)
	}
	return out.Flush()
}
