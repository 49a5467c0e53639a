package procfs

import (
	"testing"
	"testing/fstest"
	"time"
)

// proc(5) puts steal eighth of the times, which are in hundredths of a second.
func TestStolenTime(t *testing.T) {
	for stat, want := range map[string]time.Duration{
		"cpu  11 12 13 14 15 16 17 429 19 20\ncpu0 1 2 3 4 5 6 7 8 9 10\n": 4290 * time.Millisecond,
		"cpu  11 12 13 14\ncpu0 1 2 3 4 5 6 7 8 9 10\n":                    0,
		"": 0,
	} {
		if got := (FS{fstest.MapFS{"stat": {Data: []byte(stat)}}}).StolenTime(); got != want {
			t.Errorf("%q gives %s, want %s", stat, got, want)
		}
	}
}
