package run

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/profile"
)

func TestASumWithoutTheMarkIsToldFromARecording(t *testing.T) {
	for name, c := range map[string]struct {
		runs            []string // each is a command and an event
		labelled, isSum bool
	}{
		"a recording":            {[]string{"app cycles"}, false, false},
		"-r 2":                   {[]string{"app cycles", "app cycles"}, true, false},
		"--passes":               {[]string{"app cycles", "app L1_MISS"}, false, false},
		"two recordings":         {[]string{"app cycles", "app cycles"}, false, true},
		"-r of two commands":     {[]string{"app cycles", "app cycles", "tool cycles", "tool cycles"}, true, true},
		"two sets of two passes": {[]string{"app cycles", "app L1_MISS", "app cycles", "app L1_MISS"}, false, true},
	} {
		p := &profile.Profile{Pprof: &pprof.Profile{SampleType: []*pprof.ValueType{{Type: "cycles", Unit: "count"}}}}
		for i, run := range c.runs {
			command, event, _ := strings.Cut(run, " ")
			p.Runs = append(p.Runs, profile.Run{ID: fmt.Sprint(i), Command: []string{command}, Events: []profile.Event{{Name: event}}})
			sample := &pprof.Sample{Value: []int64{1}}
			if c.labelled {
				sample.Label = map[string][]string{schema.LabelRun: {fmt.Sprint(i)}}
			}
			p.Pprof.Sample = append(p.Pprof.Sample, sample)
		}
		var file bytes.Buffer
		if err := p.Write(&file); err != nil {
			t.Fatal(err)
		}
		if isMerge(&file) != c.isSum {
			t.Errorf("%s: taken for a sum = %v", name, !c.isSum)
		}
	}
}
