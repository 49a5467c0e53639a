package pprofio

import (
	"bytes"
	"slices"
	"testing"

	pprof "github.com/google/pprof/profile"
)

func TestCommentsOfWhatPprofWrote(t *testing.T) {
	location := &pprof.Location{ID: 1, Address: 0x1000}
	for _, want := range [][]string{nil, {"one"}, {"first", "cycles", "third", "packed from here on"}} {
		p := &pprof.Profile{
			SampleType: []*pprof.ValueType{{Type: "cycles", Unit: "count"}}, Location: []*pprof.Location{location}, Period: 7, Comments: want,
			Sample: []*pprof.Sample{{Location: []*pprof.Location{location}, Value: []int64{3}, Label: map[string][]string{"thread": {"main"}}}},
		}
		var file bytes.Buffer
		if err := p.Write(&file); err != nil {
			t.Fatal(err)
		}
		got, err := Comments(bytes.NewReader(file.Bytes()))
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
		for size := range file.Len() {
			if _, err := Comments(bytes.NewReader(file.Bytes()[:size])); err == nil {
				t.Errorf("the first %d of %d bytes gave no error", size, file.Len())
			}
		}
	}
}
