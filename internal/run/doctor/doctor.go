// Package doctor says what a machine allows a profiler to do, and tests its
// events on workloads whose counts are known. It changes no setting.
package doctor

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
)

// A Report is all that the doctor found.
type Report struct {
	CPU     string  `json:"cpu"`
	CPUName string  `json:"cpu_name"`
	Kernel  string  `json:"kernel"`
	Checks  []Check `json:"checks"`
	// Trials is empty unless the events were validated.
	Trials []Trial `json:"validation,omitempty"`
}

// A Status says how much a finding stands in the way.
type Status string

// The statuses, from the mildest.
const (
	OK      Status = "ok"
	Note    Status = "note"    // everything works, and this bears on the figures
	Limited Status = "limited" // some measurements are not possible
	Blocked Status = "blocked" // none is
)

// A Check is one property of the machine.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Found  string `json:"found"`
	Effect string `json:"effect"`
	// Fix is a sentence, and then a command on each further line.
	Fix string `json:"fix,omitempty"`
}

// Failed reports whether nothing can be measured, or an event gave a false figure.
func (r *Report) Failed() bool { return r.Blocked() || slices.ContainsFunc(r.Trials, Trial.failed) }

// Blocked reports whether nothing can be measured.
func (r *Report) Blocked() bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Status == Blocked })
}

// Write prints the report for a terminal.
func (r *Report) Write(w io.Writer) error {
	const indent = "         "
	var b strings.Builder
	cpu := cmp.Or(r.CPU, "unknown")
	if r.CPUName != "" {
		cpu = r.CPUName + " (" + cpu + ")"
	}
	fmt.Fprintf(&b, "CPU %s, Linux %s\n\n", text.Safe(cpu), text.Safe(cmp.Or(r.Kernel, "of unknown version")))
	for _, c := range r.Checks {
		fmt.Fprintf(&b, "%-*s%s: %s\n", len(indent), c.Status, c.Name, text.Safe(c.Found))
		text.Paragraph(&b, indent, c.Effect)
		if c.Fix != "" {
			text.Paragraph(&b, indent+"Fix: ", c.Fix)
		}
	}
	b.WriteString("\n")
	switch {
	case r.Blocked():
		b.WriteString("No event can be opened here. hwprof record --simulate needs none.\n")
	case r.Trials == nil:
		b.WriteString("To test whether the events count truly: hwprof doctor --validate\n")
	default:
		writeTrials(&b, r.Trials)
	}
	_, err := io.WriteString(w, b.String())
	return err
}
