package diff_test

import (
	"slices"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/profile"
)

// blamed is a run whose load is inlined into walk. As sampled, its samples are on walk's next line.
func blamed(blame profile.Blame, samples int64) fixture {
	f := newRun(100, "L1_MISS", "faults").add(0, samples, 11, "walk").add(0, 500, 30, "sum").add(1, 900, 12, "walk")
	f.run().Events[0].Blame = blame
	if blame == profile.BlameStalled {
		next := &pprof.Function{ID: uint64(len(f.Pprof.Function) + 1), Name: "next", Filename: "/src/app.c"}
		f.Pprof.Function = append(f.Pprof.Function, next)
		f.Pprof.Location[0].Line = []pprof.Line{{Function: next, Line: 3}, {Function: f.functions["walk"], Line: 10}}
	}
	return f
}

func TestDifferentBlameIsNoChange(t *testing.T) {
	mixed := func() fixture {
		return repeats(t, blamed(profile.BlameSampled, 1000), blamed(profile.BlameStalled, 1000))
	}
	if !slices.ContainsFunc(mixed().Runs[0].Findings, func(f profile.Finding) bool { return f.Rule == "different-blame" }) {
		t.Error("a merge of both kinds has no warning")
	}
	for _, sides := range [][2]fixture{
		{blamed(profile.BlameSampled, 1000), blamed(profile.BlameStalled, 1000)},
		{blamed(profile.BlameStalled, 1000), blamed(profile.BlameSampled, 1000)},
		{mixed(), blamed(profile.BlameStalled, 1000)},
	} {
		c := compare(t, sides[0], sides[1], diff.Options{KeepStacks: true})
		text := asText(t, c)
		says(t, text, "different-blame")
		keptLines := false
		for _, row := range c.Data().Rows {
			keptLines = keptLines || row.Event == "faults" && row.Line != nil && *row.Line == 12
			if row.Base != row.New {
				t.Errorf("%+v has changed:\n%s", row, text)
			}
		}
		if !keptLines {
			t.Errorf("the other event has lost its lines:\n%s", text)
		}
		net := map[*pprof.Location]int64{}
		for _, s := range c.Difference().Pprof.Sample {
			net[s.Location[0]] += s.Value[0]
		}
		for leaf, value := range net {
			if value != 0 {
				t.Errorf("the difference has %d in %s", value, leaf.Line[0].Function.Name)
			}
		}
	}
}

func TestDifferentBlameStillShowsAFunctionsChange(t *testing.T) {
	rows := marked(compare(t, blamed(profile.BlameSampled, 1000), blamed(profile.BlameStalled, 250), diff.Options{}))
	if len(rows) != 1 || rows[0].Function != "walk" || rows[0].Base != 100_000 || rows[0].New != 25_000 {
		t.Errorf("marked %+v, want walk from 100,000 to 25,000", rows)
	}
}

func TestStrippedFunctionsThatMovedAreNoChange(t *testing.T) {
	stripped := func(name string) fixture {
		f := newRun(100, "L1_MISS").add(0, 1000, 0, name)
		f.functions[name].Filename = ""
		return f
	}
	unnamed := stripped("")
	unnamed.Pprof.Location[0].Line, unnamed.Pprof.Function = nil, nil
	for _, base := range []fixture{stripped("app+0x1290"), unnamed} {
		if rows := marked(compare(t, base, stripped("app+0x12a0"), diff.Options{})); len(rows) > 0 {
			t.Errorf("marked %+v", rows)
		}
	}
}
