package diff

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
)

// A Gate fails a comparison in which an event grew by more than a threshold.
type Gate struct {
	text, event string
	Threshold   float64 // 0.05 for 5%
}

var gateSyntax = regexp.MustCompile(`^\s*([^<>]*[^<>\s])\s*>\s*([-+]?(?:\d{1,9}(?:\.\d*)?|\.\d+))\s*%\s*$`)

// ParseGate reads a gate such as "L1_MISS>5%".
func ParseGate(written string) (Gate, error) {
	m := gateSyntax.FindStringSubmatch(written)
	if m == nil {
		return Gate{}, fmt.Errorf("cannot read --fail-if %q; write an event, > and a percentage, in quotes for the shell, with one flag for each gate: --fail-if 'L1_MISS>5%%'", written)
	}
	percent, err := strconv.ParseFloat(m[2], 64)
	return Gate{written, m[1], percent / 100}, err
}

// A Verdict is what a gate made of a comparison.
type Verdict struct {
	Gate
	Event, Unit string
	Change      Change
	Failed      bool
	// Refusal says why the comparison allows no verdict, and what would. The gate has then neither failed nor passed.
	Refusal string

	of *event
}

func (c *Comparison) judge(g Gate) (Verdict, error) {
	e, err := c.findEvent(g.event)
	if err != nil {
		return Verdict{}, fmt.Errorf("--fail-if: %w", err)
	}
	judged := cmp.Or(e.focus, &e.total)
	v := Verdict{Gate: g, Event: e.name, Unit: e.unit, Change: judged.ofTotal(), Refusal: c.refusal(e), of: e}
	const rounding = 1e-12 // exactly 5% more is not above 5%
	v.Failed = v.Refusal == "" && v.Change.Low > g.Threshold+rounding
	return v, nil
}

// refusal says why no gate on an event can be judged, or returns "".
func (c *Comparison) refusal(e *event) string {
	ends := c.unlikeEnds()
	switch {
	case ends != "":
		return ends + "; record runs that do all their work and end alike"
	case e.lowerBound() || finding.Stored(c.runs(), rule.Survivors):
		return "its count is a lower bound, since part of the work went uncounted; hwprof report gives the cause"
	case e.total.known():
		return ""
	case e.noise == unknownNoise || e.next.Recorded.Runs == 0 && !e.next.Derived:
		return "one profile a side cannot tell a change from noise; give several with --base and --new"
	}
	return "one run a side cannot tell a change from noise; record each build with: " + c.repeatCommand(e)
}

// repeatCommand returns the command that records an event five times.
func (c *Comparison) repeatCommand(e *event) string {
	words := []string{"hwprof", "record", "-r", "5"}
	switch {
	case e.next.Derived:
		words = append(words, "--topdown")
	case e.next.simulated():
		words = append(words, "--simulate", "-e", strings.TrimSuffix(e.name, schema.SimulatedSuffix))
	default:
		words = append(words, "-e", e.next.Recorded.Name)
	}
	program := "COMMAND" // its arguments may hold secrets
	runs := c.sides[1].ledger.Runs
	if len(runs) > 0 && len(runs[0].Command) == 1 {
		program = runs[0].Command[0]
	}
	return text.Command(append(words, program)...)
}

// Refused returns an error if some gate could not be judged.
func (c *Comparison) Refused() error {
	for _, v := range c.Verdicts {
		if v.Refusal != "" {
			return fmt.Errorf("--fail-if gives no verdict on %s: %s", v.Event, v.Refusal)
		}
	}
	return nil
}
