//go:build linux

package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/profile"
)

// writeStacks writes a profile of n distinct stacks, 8 to 16 frames deep, and
// returns its path. Every seed gives the same program and stacks, with other
// counts: two events in 5,000 functions of 20 lines, whose source is written too.
func writeStacks(b *testing.B, seed uint64, n int) string {
	b.Helper()
	const sav = 100003
	dir := b.TempDir()
	p := stacksProgram(b, dir)
	run := profile.Run{ID: fmt.Sprint(seed), Source: profile.Live, Command: []string{"./app"}}
	var labels []map[string][]string
	for _, name := range []string{"cycles", "L1_MISS"} {
		p.SampleType = append(p.SampleType, &pprof.ValueType{Type: name, Unit: "count"})
		run.Events = append(run.Events, profile.Event{Name: name, Event: name, Unit: "count", SAV: new(uint64(sav)), Scale: 1, CountKind: profile.Exact})
		labels = append(labels, map[string][]string{schema.LabelEvent: {name}, schema.LabelProcess: {"app"}, schema.LabelThread: {"worker"}})
	}
	p.SampleType = append(p.SampleType, &pprof.ValueType{Type: schema.Samples, Unit: "count"})
	p.DefaultSampleType = "cycles"
	period := map[string][]int64{schema.LabelPeriod: {sav}}

	shapes, counts := rand.New(rand.NewPCG(1, 1)), rand.New(rand.NewPCG(seed, 2))
	hot := rand.NewZipf(shapes, 1.1, 10, uint64(len(p.Location)-1))
	for i := range n {
		stack := make([]*pprof.Location, 8+shapes.IntN(9))
		for depth := range stack {
			stack[depth] = p.Location[hot.Uint64()]
		}
		// The two outermost frames spell i, so that no two stacks are equal.
		stack[len(stack)-1], stack[len(stack)-2] = p.Location[i/1000%len(p.Location)], p.Location[i%1000]
		event, samples := i%2, 1+counts.Int64N(3)
		values := []int64{0, 0, samples}
		values[event] = samples * sav
		p.Sample = append(p.Sample, &pprof.Sample{Location: stack, Value: values, Label: labels[event], NumLabel: period})
		run.Events[event].Samples += uint64(samples)
		run.Events[event].Attributed += uint64(samples * sav)
	}
	for i := range run.Events {
		run.Events[i].Counted = &run.Events[i].Attributed
	}
	path := filepath.Join(dir, "stacks.pb.gz")
	if err := (&profile.Profile{Pprof: p, Runs: []profile.Run{run}}).WriteFile(path); err != nil {
		b.Fatal(err)
	}
	return path
}

// stacksProgram returns a profile with locations but no samples.
func stacksProgram(b *testing.B, dir string) *pprof.Profile {
	b.Helper()
	const files, functionsPerFile, linesPerFunction = 100, 50, 20
	mapping := &pprof.Mapping{
		ID: 1, Start: 0x400000, Limit: 0x800000, File: "app",
		HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true,
	}
	p := &pprof.Profile{Mapping: []*pprof.Mapping{mapping}, PeriodType: &pprof.ValueType{Type: "events", Unit: "count"}, Period: 1}
	for file := range files {
		path := filepath.Join(dir, fmt.Sprintf("module%d.c", file))
		source := strings.Repeat("\tsum += table[index(i, j)] * weight[j];\n", functionsPerFile*linesPerFunction)
		if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
			b.Fatal(err)
		}
		for i := range int64(functionsPerFile) {
			name := fmt.Sprintf("module%d_step%d", file, i)
			function := &pprof.Function{ID: uint64(len(p.Function) + 1), Name: name, SystemName: name, Filename: path, StartLine: i*linesPerFunction + 1}
			p.Function = append(p.Function, function)
			for line := range int64(linesPerFunction) {
				id := uint64(len(p.Location) + 1)
				p.Location = append(p.Location, &pprof.Location{
					ID: id, Mapping: mapping, Address: mapping.Start + 16*id,
					Line: []pprof.Line{{Function: function, Line: function.StartLine + line}},
				})
			}
		}
	}
	return p
}
