package diff_test

import (
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/internal/analyze/tally"
)

func TestCumulativeCountsEachStackOnce(t *testing.T) {
	run := func(deep int64) fixture {
		f := newRun(10, "L1_MISS").add(0, deep, 1, "leaf", "walk", "walk", "main").add(0, 100, 2, "walk", "main")
		f.Pprof.Sample[0].Location[2].Line[0].Line = 5 // the recursion passes two lines
		return f
	}
	want := map[string][2]float64{"leaf": {3000, 9000}, "walk": {4000, 10000}, "main": {4000, 10000}}
	rows := compare(t, run(300), run(900), diff.Options{By: tally.ByFunction, Cumulative: true}).Data().Rows
	for _, row := range rows {
		if got := [2]float64{row.Base, row.New}; got != want[row.Function] || !row.Significant {
			t.Errorf("%s has %v, want %v and significant", row.Function, got, want[row.Function])
		}
	}
	if len(rows) != len(want) {
		t.Errorf("rows = %+v", rows)
	}
}
