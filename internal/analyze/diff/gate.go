package diff

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/hwprof/hwprof/internal/base/text"
)

// A Gate fails a comparison in which an event grew by more than a threshold.
type Gate struct {
	text, event string
	threshold   float64 // 0.05 for 5%
}

var gateSyntax = regexp.MustCompile(`^\s*([^<>]*[^<>\s])\s*>\s*([-+]?(?:\d{1,9}(?:\.\d*)?|\.\d+))\s*%\s*$`)

// ParseGate reads a gate such as "L1_MISS>5%".
func ParseGate(text string) (Gate, error) {
	m := gateSyntax.FindStringSubmatch(text)
	if m == nil {
		return Gate{}, fmt.Errorf("cannot read --fail-if %q; write an event, > and a percentage, in quotes for the shell, with one flag for each gate: --fail-if 'L1_MISS>5%%'", text)
	}
	percent, err := strconv.ParseFloat(m[2], 64)
	return Gate{text, m[1], percent / 100}, err
}

// A verdict is what a gate made of a comparison.
type verdict struct {
	Gate
	of *event
	change
	failed bool
}

func (c *Comparison) judge(g Gate) (verdict, error) {
	e, err := c.findEvent(g.event)
	if err != nil {
		return verdict{}, fmt.Errorf("--fail-if: %w", err)
	}
	v := verdict{Gate: g, of: e, change: e.total}
	if e.focus != nil {
		v.change = *e.focus
	}
	if !v.known() {
		return v, fmt.Errorf("--fail-if cannot tell a change in %s from noise, since it has no sample counts; give several profiles a side with --base and --new", e.name)
	}
	low, _ := v.bounds()
	const rounding = 1e-12 // exactly 5% more is not above 5%
	v.failed = low > g.threshold+rounding
	return v, nil
}

// Failures returns a sentence for each gate that failed.
func (c *Comparison) Failures() (sentences []string) {
	for _, v := range c.verdicts {
		if v.failed {
			sentences = append(sentences, c.explain(v))
		}
	}
	return sentences
}

func (c *Comparison) explain(v verdict) string {
	subject := v.of.name
	if c.opts.Focus != nil {
		subject += " under " + c.opts.Focus.String()
	}
	if v.unsampled() {
		return subject + " has no samples in either profile, so no change can be seen."
	}
	side := "not above"
	if v.failed {
		side = "above"
	}
	limit := strconv.FormatFloat(100*v.threshold, 'g', 10, 64) + "%"
	low, high := v.bounds()
	if low == high {
		return fmt.Sprintf("%s went from %s to %s (%s), which is %s %s.", subject, v.of.format(v.base.mean()), v.of.format(v.next.mean()), v.words(), side, limit)
	}
	return fmt.Sprintf("%s went from %s to %s (%s). The low end of that change, %s, is %s %s.",
		subject, v.of.formatAmount(v.base, v.noise), v.of.formatAmount(v.next, v.noise), v.words(), text.Change(low), side, limit)
}
