package pprofio

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	pprof "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
)

var profiles = rapid.Custom(func(t *rapid.T) *pprof.Profile {
	word := rapid.SampledFrom([]string{"a", "b", "event", "é\x00"})
	p := &pprof.Profile{Comments: rapid.SliceOfN(word, 0, 2).Draw(t, "comments"), Mapping: []*pprof.Mapping{{ID: 1, File: "app"}}}
	for range rapid.IntRange(1, 4).Draw(t, "types") {
		p.SampleType = append(p.SampleType, &pprof.ValueType{Type: word.Draw(t, "type"), Unit: "count"})
	}
	for _, id := range rapid.SliceOfNDistinct(rapid.Uint64Min(1), 1, 6, rapid.ID).Draw(t, "ids") {
		function := &pprof.Function{ID: id, Name: word.Draw(t, "name")}
		p.Function = append(p.Function, function)
		p.Location = append(p.Location, &pprof.Location{ID: id, Mapping: p.Mapping[0], Address: id, Line: []pprof.Line{{Function: function, Line: 7}}})
	}
	for range rapid.IntRange(0, 8).Draw(t, "samples") {
		s := &pprof.Sample{
			Location: rapid.SliceOfN(rapid.SampledFrom(p.Location), 0, 5).Draw(t, "stack"),
			Value:    rapid.SliceOfN(rapid.Int64(), len(p.SampleType), len(p.SampleType)).Draw(t, "values"),
			Label:    rapid.MapOfN(word, rapid.SliceOfN(word, 1, 2), 0, 2).Draw(t, "labels"),
			NumLabel: rapid.MapOfN(word, rapid.SliceOfN(rapid.Int64Range(-1, 2), 1, 1), 0, 2).Draw(t, "numbers"),
			NumUnit:  map[string][]string{"a": {"bytes"}},
		}
		p.Sample = append(p.Sample, s)
	}
	return p
})

func encode(p *pprof.Profile) []byte {
	var data bytes.Buffer
	_ = p.WriteUncompressed(&data) // a buffer cannot fail
	return data.Bytes()
}

// agreeWithPprof fails if Parse accepts what pprof's decoder refuses or reads otherwise.
func agreeWithPprof(data []byte) (accepted bool, err error) {
	ours, err := Parse(data)
	if err != nil {
		return false, nil //nolint:nilerr // a refusal is no disagreement
	}
	theirs, err := pprof.ParseUncompressed(data)
	if err == nil {
		err = theirs.CheckValid()
	}
	if err == nil && !bytes.Equal(encode(ours), encode(theirs)) {
		err = fmt.Errorf("got\n%v\nwant\n%v", ours, theirs)
	}
	return true, err
}

func TestAgreesWithPprof(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		data := encode(profiles.Draw(t, "profile"))
		if accepted, err := agreeWithPprof(data); !accepted || err != nil {
			t.Fatalf("accepted: %v; %v", accepted, err)
		}
		for range 20 {
			damaged := bytes.Clone(data)
			damaged[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
			if _, err := agreeWithPprof(damaged); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestPprofReadsWhatIsWritten(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		p := profiles.Draw(t, "profile")
		if rapid.IntRange(0, 19).Draw(t, "long") == 19 { // more than one chunk, with shared labels
			p.Sample = slices.Repeat(p.Sample, 2000)
		}
		var ours bytes.Buffer
		if err := Write(&ours, p); err != nil {
			t.Fatal(err)
		}
		got, err := pprof.ParseUncompressed(ours.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		want, err := pprof.ParseUncompressed(encode(p))
		if err != nil || !bytes.Equal(encode(got), encode(want)) {
			t.Fatalf("%v: got\n%v\nwant\n%v", err, got, want)
		}
	})
}

func TestTooManyEntries(t *testing.T) {
	emptyLocation := []byte{4<<3 | delimited, 0}
	if _, err := Parse(bytes.Repeat(emptyLocation, 20_000_001)); !errors.Is(err, ErrTooMany) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for seed := range 8 {
		f.Add(encode(profiles.Example(seed)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := agreeWithPprof(data); err != nil {
			t.Fatal(err)
		}
	})
}
