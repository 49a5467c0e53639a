package rule

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// captures returns what the pattern's group holds in each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestTheManualHasEachRuleOnce(t *testing.T) {
	_, checks, _ := strings.Cut(read(t, "../../../docs/numbers.md"), "\n## Findings\n")
	firstCells := captures(`(?m)^\|([^|]*)\|`, checks+read(t, "../../../docs/findings.md"))
	listed := captures("`([a-z-]+)`", strings.Join(firstCells, " "))
	rules := captures(`Rule = "(.*)"`, read(t, "rule.go"))
	if !slices.Contains(rules, Lost.ID()) {
		t.Fatalf("rule.go seems to have the rules %v", rules)
	}
	for _, id := range rules {
		i := slices.Index(listed, id)
		if i < 0 {
			t.Errorf("%s has no row in docs/findings.md or docs/numbers.md", id)
			continue
		}
		listed = slices.Delete(listed, i, i+1)
	}
	if len(listed) > 0 {
		t.Errorf("the manual has %v twice, or they are no rules", listed)
	}
}
