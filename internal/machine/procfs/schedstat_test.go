package procfs

import (
	"testing"
	"testing/fstest"
	"time"
)

func TestThreadTimes(t *testing.T) {
	const rest = " 1 7 7 0 -1 4194304 90 0 0 0 12 34 0 0 20 0 1"
	for name, c := range map[string]struct {
		stat, schedstat string
		want            ThreadTimes
	}{
		"a name that looks like fields": {"8 (a) Z (b) R" + rest, "461000000 5000 9\n", ThreadTimes{
			Known: true, Name: "a) Z (b", Runnable: true,
			OnCPU: 461 * time.Millisecond, RunDelay: 5 * time.Microsecond, User: 120 * time.Millisecond, System: 340 * time.Millisecond,
		}},
		"no schedstat": {"8 (a) Z" + rest, "", ThreadTimes{Name: "a", Ended: true}},
		"gone":         {"", "", ThreadTimes{Ended: true}},
	} {
		got := FS{fstest.MapFS{"7/task/8/stat": {Data: []byte(c.stat)}, "7/task/8/schedstat": {Data: []byte(c.schedstat)}}}.ThreadTimes(7, 8)
		if !got.Known {
			got = ThreadTimes{Name: got.Name, Ended: got.Ended}
		}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
