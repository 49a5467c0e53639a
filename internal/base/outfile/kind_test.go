package outfile

import (
	"strings"
	"testing"
)

func TestOnlyOneResultOfStatIsReplaced(t *testing.T) {
	const (
		table     = "Counts of true: 1 ms elapsed\n\n  45  page-faults\n"
		intervals = "   time  page-faults\n  0.100           72\n\n" + table
		object    = "{\n  \"counts\": {\n    \"page-faults\": 45\n  },\n  \"metrics\": {}\n}\n"
	)
	for content, want := range map[string]bool{
		table: true, intervals: true, object: true,
		table + table: false, object + object: false, table + object: false, "notes\n" + table: false, `{"counts": [1, 2]}`: false,
	} {
		if got := Counts.Matches(strings.NewReader(content)); got != want {
			t.Errorf("got %v for:\n%s", got, content)
		}
	}
}
