package merge

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/profile"
)

// recording has, for each event, a sample of each count at the next offset in a program loaded at start.
func recording(id string, sav int64, start uint64, events []string, counts ...int64) *profile.Profile {
	mapping := &pprof.Mapping{ID: 1, Start: start, Limit: start + 0x1000, File: "app", BuildID: "b1d"}
	p := &pprof.Profile{Mapping: []*pprof.Mapping{mapping}, PeriodType: &pprof.ValueType{Type: "events", Unit: "count"}, DefaultSampleType: events[0]}
	run := profile.Run{ID: id}
	for i := range uint64(len(counts)) {
		function := &pprof.Function{ID: i + 1, Name: fmt.Sprint("f", i)}
		p.Function = append(p.Function, function)
		p.Location = append(p.Location, &pprof.Location{ID: i + 1, Mapping: mapping, Address: start + i, Line: []pprof.Line{{Function: function}}})
	}
	for column, name := range events {
		p.SampleType = append(p.SampleType, &pprof.ValueType{Type: name, Unit: "count"})
		run.Events = append(run.Events, profile.Event{Name: name, Event: name, SAV: new(uint64(sav))})
		for i, count := range counts {
			values := make([]int64, len(events)+1)
			values[column], values[len(events)] = count*sav, count
			p.Sample = append(p.Sample, &pprof.Sample{
				Location: p.Location[i:], Value: values,
				Label: map[string][]string{schema.LabelEvent: {name}}, NumLabel: map[string][]int64{schema.LabelPeriod: {sav}},
			})
		}
	}
	p.SampleType = append(p.SampleType, &pprof.ValueType{Type: schema.Samples, Unit: "count"})
	return &profile.Profile{Pprof: p, Runs: []profile.Run{run}}
}

var cycles = []string{"cycles"}

// contents lists the samples by what they say, whatever their order and ids.
func contents(p *pprof.Profile) (samples []string) {
	for _, s := range p.Sample {
		text := fmt.Sprint(s.Value, s.Label, s.NumLabel)
		for _, l := range s.Location {
			text += fmt.Sprint(" ", l.Address-l.Mapping.Start, l.Line[0].Function.Name)
		}
		samples = append(samples, text)
	}
	return slices.Sorted(slices.Values(samples))
}

func TestAgreesWithPprof(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var ours []*profile.Profile
		var theirs []*pprof.Profile
		for i := range rapid.IntRange(1, 5).Draw(t, "profiles") {
			p := recording(fmt.Sprint(i), rapid.SampledFrom([]int64{100, 2003}).Draw(t, "sav"), rapid.Uint64Range(1, 3).Draw(t, "start")<<20,
				[]string{"cycles", "L1_MISS"}, rapid.SliceOfN(rapid.Int64Range(1, 9), 0, 3).Draw(t, "counts")...)
			ours, theirs = append(ours, p), append(theirs, p.Pprof)
		}
		got, err := Profiles(ours...)
		if err == nil {
			err = got.Pprof.CheckValid()
		}
		if err != nil {
			t.Fatal(err)
		}
		want, err := pprof.Merge(theirs) // after ours, which must have left them as they were
		if err != nil || !slices.Equal(contents(got.Pprof), contents(want)) || len(got.Runs) != len(ours) {
			t.Fatalf("%v: got\n%v\nwant\n%v", err, got.Pprof, want)
		}
	})
}

func TestOtherEvents(t *testing.T) {
	sum, err := Profiles(recording("1", 100, 0, cycles, 5), recording("2", 7, 0, []string{"L1_MISS", "cycles"}, 3))
	if err != nil {
		t.Fatal(err)
	}
	totals := map[string]int64{}
	for _, s := range sum.Pprof.Sample {
		for i, value := range s.Value {
			totals[fmt.Sprint(i, sum.Pprof.SampleType[i].Type)] += value
		}
	}
	if want := map[string]int64{"0cycles": 521, "1L1_MISS": 21, "2samples": 11}; !maps.Equal(totals, want) || sum.Pprof.DefaultSampleType != "cycles" {
		t.Errorf("totals are %v, want %v", totals, want)
	}
	if f := Findings(sum); len(f) != 1 || f[0].Severity != profile.Warning || !strings.Contains(f[0].Message, "L1_MISS in 1") {
		t.Errorf("findings are %+v", f)
	}
}

func TestOneNameForTwoEvents(t *testing.T) {
	other := recording("2", 100, 0, cycles, 5)
	other.Runs[0].Events[0].Event = "ref-cycles"
	sum, err := Profiles(recording("1", 100, 0, cycles, 5), other)
	if err == nil { // merged again, it is still said once
		sum, err = Profiles(recording("3", 100, 0, cycles, 5), sum)
	}
	if err != nil {
		t.Fatal(err)
	}
	if f := Findings(sum); len(f) != 1 || !strings.Contains(f[0].Message, "ref-cycles") || len(sum.Runs[1].Findings) > 0 {
		t.Errorf("runs are %+v", sum.Runs)
	}
}

func TestProfileWithoutMetadata(t *testing.T) {
	bare := recording("", 100, 0, cycles, 3)
	bare.Runs = nil
	sum, err := Profiles(recording("1", 100, 0, cycles, 5), bare)
	if err != nil || len(sum.Runs) != 2 {
		t.Fatalf("got %+v, %v", sum, err)
	}
	if e := sum.Runs[1].Events[0]; e.Name != "cycles" || e.Attributed != 300 || e.Samples != 3 || e.Counted != nil || len(Findings(sum)) > 0 {
		t.Errorf("runs are %+v", sum.Runs)
	}
	if sum, err = Profiles(bare, recording("1", 100, 0, []string{"L1_MISS"}, 5)); err != nil || len(sum.Runs) != 1 || len(Findings(sum)) != 1 {
		t.Errorf("got %+v, %v", sum, err)
	}
}

func TestFiles(t *testing.T) {
	save := func(p *profile.Profile) string {
		path := filepath.Join(t.TempDir(), "run.pb.gz")
		if err := p.WriteFile(path); err != nil {
			t.Fatal(err)
		}
		return path
	}
	var paths []string
	for i := range int64(12) {
		paths = append(paths, save(recording(fmt.Sprint(i), 10, 0, cycles, i+1)))
	}
	if sum, err := Files(paths); err != nil || len(sum.Pprof.Sample) != 1 || sum.Pprof.Sample[0].Value[0] != 780 || sum.Runs[11].ID != "11" {
		t.Errorf("got %+v, %v", sum, err)
	}
	timed := recording("timed", 10, 0, cycles, 1)
	timed.Pprof.SampleType[0].Unit = "nanoseconds"
	for want, last := range map[string]string{
		"given twice": paths[3], "both hold run 3": save(recording("3", 10, 0, cycles)), "in nanoseconds": save(timed), "absent.pb.gz": "absent.pb.gz",
	} {
		if _, err := Files(append(slices.Clone(paths), last)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
