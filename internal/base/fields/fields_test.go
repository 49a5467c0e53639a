package fields

import (
	"bytes"
	"slices"
	"testing"

	pprof "github.com/google/pprof/profile"
)

func meter(members ...Field) *Layout {
	l := &Layout{Name: "main.meter", Language: Go, Size: 32, Align: 8, Fields: members}
	l.ID = l.Sum()
	return l
}

// recorded returns a profile of one sample, as it is read back from a file.
func recorded(t *testing.T, a Access) *pprof.Profile {
	t.Helper()
	sample := &pprof.Sample{Value: []int64{1}, Label: map[string][]string{}}
	a.AddLabels(sample.Label)
	p := &pprof.Profile{
		SampleType: []*pprof.ValueType{{Type: "samples"}}, PeriodType: &pprof.ValueType{}, Sample: []*pprof.Sample{sample},
	}
	var layouts Layouts
	layouts.Add(a.Layout)
	layouts.Store(p)
	var file bytes.Buffer
	if err := p.Write(&file); err != nil {
		t.Fatal(err)
	}
	p, err := pprof.Parse(&file)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAMergeKeepsTheLayoutsOfBothBuilds(t *testing.T) {
	before, after := Field{Path: "sent", Offset: 8, Size: 8}, Field{Path: "sent", Offset: 24, Size: 8}
	merged, err := pprof.Merge([]*pprof.Profile{
		recorded(t, Access{Kind: Atomic, Layout: meter(before), Field: before}),
		recorded(t, Access{Kind: Atomic, Layout: meter(after), Field: after}),
	})
	if err != nil {
		t.Fatal(err)
	}
	layouts := Read(merged)
	for i, want := range []Field{before, after} {
		if got := layouts.Of(merged.Sample[i]); got.Field != want || got.Name() != "main.meter.sent" || got.Kind != Atomic {
			t.Errorf("sample %d is %+v, want %+v", i, got, want)
		}
	}
}

func TestRunsAddTheirNestedFieldsToOneLayout(t *testing.T) {
	own := Field{Path: "span", Size: 32}
	from, to := Field{Path: "span.from", Size: 8, Depth: 1}, Field{Path: "span.to", Offset: 8, Size: 8, Depth: 1}
	walked := meter(own, from)
	walked.Array = true
	all := Read(recorded(t, Access{Layout: meter(own, to), Field: to}), recorded(t, Access{Layout: walked, Field: from})).All()
	if len(all) != 1 || !all[0].Array || !slices.Equal(all[0].Fields, []Field{own, from, to}) {
		t.Errorf("got %+v", all)
	}
}

func TestADamagedLayoutLeavesTheName(t *testing.T) {
	sent := Field{Path: "sent", Offset: -8, Size: 8}
	p := recorded(t, Access{Layout: meter(sent), Field: sent})
	p.Comments = append(p.Comments, commentPrefix+"{")
	if got := Read(p).Of(p.Sample[0]); got.Name() != "main.meter.sent" || got.Layout.Size != 0 {
		t.Errorf("got %+v in %+v", got, got.Layout)
	}
}
