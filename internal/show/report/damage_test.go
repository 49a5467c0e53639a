package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/profile"
)

// writeAll writes p in every format, and returns what would reach a terminal.
func writeAll(t testing.TB, p *profile.Profile) (string, error) {
	var out strings.Builder
	errs := []error{WriteEvents(&out, p), WriteHotLines(&out, p, 5)}
	for _, opts := range []Options{{}, {By: tally.ByAddress, Cumulative: true}, {Source: true, Window: &Window{0, openEnd}}, {Source: true}, {Topdown: true}} {
		opts.Metrics = oneMetric(t)
		r, err := tryReport(p, opts)
		if err != nil {
			continue // a refusal is a fair answer to such input
		}
		if opts.By != tally.ByAddress {
			page, err := r.Page(nil)
			errs = append(errs, err, page.Write(io.Discard))
		}
		errs = append(errs, r.WriteText(&out), r.WriteCSV(&out), json.NewEncoder(io.Discard).Encode(r.Data()))
	}
	return out.String(), errors.Join(errs...)
}

func TestNamesStayText(t *testing.T) {
	const name = "evil\x1b[2J\u202e\r"
	f := newFixture(sampled("LOAD_LATENCY", 100), sampled(name, 100)).withSource(t, strings.TrimSpace(name))
	f.run().Command, f.run().Caches, f.run().Source = []string{name}, name, profile.Simulated
	f.run().Findings = []profile.Finding{{Rule: name, Severity: name, Message: name + "\n" + name}}
	labelled(f.load(10, 10, name, name, f.at(name, 1)), schema.LabelRank, 0)
	f.file = name
	labelled(f.add(name, 10, f.at(name+name, 1)), schema.LabelRank, 1)
	out, err := writeAll(t, f.Profile)
	if err != nil {
		t.Fatal(err)
	}
	says(t, out, `evil\x1b[2J\u202e`)
	lacks(t, out, "\x1b", "\u202e", "\r")
}

func TestAnyValuesCanBeReported(t *testing.T) {
	outer := t
	property.Check(t, func(t *rapid.T) {
		f := phases()
		for _, s := range f.Pprof.Sample[:3] {
			s.Value = rapid.SliceOfN(rapid.Int64(), 2, 2).Draw(t, "values")
			s.Label[schema.LabelSource] = []string{"L1"}
			for _, key := range []string{schema.LabelTime, schema.LabelRank, schema.LabelLatency} {
				labelled(s, key, rapid.Int64().Draw(t, key))
			}
		}
		f.Pprof.Sample = f.Pprof.Sample[:rapid.IntRange(0, 4).Draw(t, "samples")]
		f.Pprof.Location[0].Line[0].Line = rapid.Int64().Draw(t, "line")
		f.run().Timeline = rapid.Int64().Draw(t, "step")
		*f.event("cycles").SAV, *f.event("cycles").Counted = rapid.Uint64().Draw(t, "SAV"), rapid.Uint64().Draw(t, "count")
		out, err := writeAll(outer, f.Profile)
		if err != nil || strings.Contains(out, "NaN") || strings.Contains(out, "Inf") {
			t.Fatalf("%v\n%s", err, out)
		}
	})
}

func FuzzReport(f *testing.F) {
	for _, seed := range []*fixture{faults(), phases(), rankOf(1, 2, 3)} {
		var packed bytes.Buffer
		if err := seed.Write(&packed); err != nil {
			f.Fatal(err)
		}
		unpacker, err := gzip.NewReader(&packed)
		if err != nil {
			f.Fatal(err)
		}
		stored, err := io.ReadAll(unpacker)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		if p, err := profile.Read(bytes.NewReader(stored)); err == nil {
			if _, err := writeAll(t, p); err != nil {
				t.Error(err)
			}
		}
	})
}
