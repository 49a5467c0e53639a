package diffview

import (
	"fmt"
	"strconv"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/internal/base/text"
)

// Failures returns a sentence for each gate that failed.
func Failures(c *diff.Comparison) (sentences []string) {
	for _, v := range c.Verdicts {
		if v.Failed {
			sentences = append(sentences, describeGate(c, v).Sentence)
		}
	}
	return sentences
}

func describeGate(c *diff.Comparison, v diff.Verdict) gateWords {
	subject, change := v.Event, v.Change
	if c.Options.Focus != nil {
		subject += " under " + c.Options.Focus.String()
	}
	if v.Refusal != "" {
		return gateWords{Outcome: "NO VERDICT", Sentence: subject + ": " + v.Refusal}
	}
	g, side := gateWords{Outcome: "pass", Passed: true}, "not above"
	if v.Failed {
		g, side = gateWords{Outcome: "FAIL"}, "above"
	}
	went := fmt.Sprintf("%s went from %s to %s (%s)",
		subject, figure(change.Base, v.Unit, change), figure(change.New, v.Unit, change), relative(change))
	limit := strconv.FormatFloat(100*v.Threshold, 'g', 10, 64) + "%"
	switch {
	case change.Unsampled():
		g.Sentence = subject + " has no samples in either profile, so no change can be seen."
	case change.Low == change.High:
		g.Sentence = fmt.Sprintf("%s, which is %s %s.", went, side, limit)
	default:
		g.Sentence = fmt.Sprintf("%s. The low end of that change, %s, is %s %s.", went, text.Change(change.Low), side, limit)
	}
	return g
}
