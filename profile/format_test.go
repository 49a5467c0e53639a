package profile

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"
)

// format1.pb.gz holds two runs of testdata/faults.c in the emulated guest, at
// page-faults:sa=100 and cycles:sa=10007. It must never be recorded again.
func TestFormat1OpensWhole(t *testing.T) {
	const path = "testdata/format1.pb.gz"
	p, err := ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	byFunction := map[string]int64{}
	for _, s := range p.Pprof.Sample {
		byFunction[s.Location[0].Line[0].Function.Name] += s.Value[0]
	}
	for function, want := range map[string]int64{"touch_most": 120_000, "touch_some": 60_000, "touch_few": 20_000, "[below SAV]": 37} {
		if byFunction[function] != want {
			t.Errorf("%s has %d faults, want %d", function, byFunction[function], want)
		}
	}

	// Every stored field must survive being read and written again.
	stored, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var rewritten strings.Builder
	if err := p.Write(&rewritten); err != nil {
		t.Fatal(err)
	}
	got, want := metadata(t, []byte(rewritten.String())), metadata(t, stored)
	for _, run := range want { // Read adds what the file does not store
		events := run["events"].([]any)
		maps.Copy(events[0].(map[string]any), map[string]any{"kind": "sampled", "mechanism": "software", "blame": "exact"})
		maps.Copy(events[1].(map[string]any), map[string]any{"kind": "sampled", "mechanism": "counter", "blame": "sampled"})
	}
	if len(want) != 2 || !reflect.DeepEqual(got, want) {
		t.Errorf("the runs are %v, want %v", got, want)
	}
}

func metadata(t *testing.T, file []byte) (runs []map[string]any) {
	p, err := pprof.ParseData(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, comment := range p.Comments {
		if encoded, ok := strings.CutPrefix(comment, "#hwprof "); ok {
			var run map[string]any
			if err := json.Unmarshal([]byte(encoded), &run); err != nil {
				t.Fatal(err)
			}
			runs = append(runs, run)
		}
	}
	return runs
}
