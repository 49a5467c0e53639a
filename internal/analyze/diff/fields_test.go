package diff_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/internal/analyze/fieldcost"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/profile"
)

// nodes is a run with samples on two fields of a struct that has them in that order.
func nodes(first string, onFirst int64, second string, onSecond int64) fixture {
	l := &fields.Layout{Name: "node", Size: 16, Align: 8, Fields: []fields.Field{{Path: first, Size: 8}, {Path: second, Offset: 8, Size: 8}}}
	l.ID = l.Sum()
	f := newRun(100, "L1_MISS")
	for i, samples := range []int64{onFirst, onSecond} {
		f.add(0, samples, 1, "walk")
		fields.Access{Kind: fields.Load, Layout: l, Field: l.Fields[i]}.AddLabels(f.Pprof.Sample[i].Label)
	}
	var layouts fields.Layouts
	layouts.Add(l)
	layouts.Store(f.Pprof)
	return f
}

var byField = diff.Options{By: fieldcost.ByField}

func TestFieldsPairByName(t *testing.T) {
	base := nodes("key", 1000, "next", 500)
	if rows := marked(compare(t, base, nodes("next", 520, "key", 980), byField)); len(rows) > 0 {
		t.Errorf("fields that only moved are marked: %+v", rows)
	}
	opts := gates(t, "L1_MISS>5%")
	opts.By = fieldcost.ByField
	c := compare(t, base, nodes("next", 1000, "key", 1000), opts)
	says(t, asText(t, c), "By field: 1 of 2 rows changed", "50,000 100,000 +100.0%", "more node.next 0 (was 8)", "FAIL")
	encoded, _ := json.Marshal(marked(c))
	says(t, string(encoded), `"field":"node.next","type":"node","offset":0,"base_offset":8,"base":50000,"new":100000`)
}

func TestFieldsOfRunsThatVary(t *testing.T) {
	base := repeats(t, nodes("key", 1000, "next", 500), nodes("key", 3000, "next", 500), nodes("key", 2000, "next", 510))
	next := repeats(t, nodes("key", 2000, "next", 1500), nodes("key", 4000, "next", 1500), nodes("key", 2000, "next", 1510))
	if rows := marked(compare(t, base, next, byField)); len(rows) != 1 || rows[0].Name != "node.next" {
		t.Errorf("marked %+v, want node.next alone", rows)
	}
}

func TestABuildWithoutFieldsIsNoGain(t *testing.T) {
	stripped := misses(100, 1500)
	for _, want := range []string{"new.pb.gz has no fields", "no sample in new.pb.gz names a field"} {
		if _, err := tryCompare(nodes("key", 1000, "next", 500), stripped, byField); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		fields.Access{Kind: fields.Load, Unnamed: fields.NoDebugInfo}.AddLabels(stripped.Pprof.Sample[0].Label)
	}
}

func TestAFieldThatLostItsNameIsNoGain(t *testing.T) {
	next := nodes("key", 1000, "next", 1).add(0, 500, 2, "walk")
	fields.Access{Kind: fields.Load, Unnamed: fields.TypeLost}.AddLabels(next.Pprof.Sample[2].Label)
	c := compare(t, nodes("key", 1000, "next", 500), next, diff.Options{By: fieldcost.ByField, Limit: -1})
	says(t, asText(t, c), "1 of 3 rows changed", "more [type lost]", "unknown node.next")
}

func TestFieldsOfUnlikeBlameAreNotCompared(t *testing.T) {
	base, next := nodes("key", 1000, "next", 500), nodes("key", 500, "next", 1000)
	base.run().Events[0].Blame, next.run().Events[0].Blame = profile.BlameExact, profile.BlameStalled
	if rows := compare(t, base, next, byField).Data().Rows; len(rows) > 0 {
		t.Errorf("got %+v", rows)
	}
}

func TestADifferenceKeepsFieldsAndLayouts(t *testing.T) {
	p := compare(t, nodes("key", 1000, "next", 500), nodes("next", 900, "key", 1000), diff.Options{KeepStacks: true}).Difference().Pprof
	layouts, change := fields.Read(p), map[string]int64{}
	var offsetsOfNext []int64
	for _, s := range p.Sample {
		a := layouts.Of(s)
		change[a.Name()] += s.Value[0]
		if a.Field.Path == "next" {
			offsetsOfNext = append(offsetsOfNext, a.Field.Offset)
		}
	}
	if len(change) != 2 || change["node.key"] != 0 || change["node.next"] != 40000 || !slices.Equal(offsetsOfNext, []int64{0, 8}) {
		t.Errorf("the changes are %v, and next lies at %v", change, offsetsOfNext)
	}
}
