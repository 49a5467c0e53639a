package diff

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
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
	v := Verdict{Gate: g, Event: e.name, Unit: e.unit, Change: judged.ofTotal(), of: e}
	v.Refusal = c.refusal(v)
	v.Failed = v.Refusal == "" && v.surelyAbove()
	return v, nil
}

func (v Verdict) surelyAbove() bool {
	const rounding = 1e-12 // exactly 5% more is not above 5%
	return v.Change.Low > v.Threshold+rounding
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
