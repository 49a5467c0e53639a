package run

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/collect/naming"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/profile"
)

// Symbolize gives names and source lines to the profile at path in, saves it, and tells log what changed.
func Symbolize(ctx context.Context, in string, output Output, symbolDirs []string, log io.Writer) error {
	p, err := profile.ReadFile(in)
	if err != nil {
		return err
	}
	target := output.ForProfile("the profile to name", in)
	if err := target.Check(); err != nil {
		return err
	}
	lacking := slices.DeleteFunc(slices.Clone(p.Pprof.Location), naming.HasLine)
	before := len(p.Pprof.Location) - len(lacking)
	warnings := fillNames(p.Pprof, symbolDirs, log)
	source.AttachFingerprintsLater(p, lacking)
	replaceFindings(p.Runs, warnings)
	if err := Save(ctx, p, target); err != nil {
		return err
	}
	for _, message := range warnings {
		fmt.Fprintln(log, "warning:", text.Safe(message))
	}
	fmt.Fprintf(log, "Wrote %s: %s of %s have source lines (%s before).\n", text.Safe(target.Path),
		text.Count(withLines(p.Pprof)), text.Plural(len(p.Pprof.Location), "location"), text.Count(before))
	return nil
}

func withLines(p *pprof.Profile) (n int) {
	for _, location := range p.Location {
		if naming.HasLine(location) {
			n++
		}
	}
	return n
}

// fillNames names what it can, and returns the warnings that still hold.
func fillNames(p *pprof.Profile, symbolDirs []string, log io.Writer) []string {
	symbolizer := symfile.New(symfile.Options{SymbolDirs: symbolDirs})
	defer symbolizer.Close()
	symbolizer.Attend(log)
	files := map[*pprof.Mapping]*symfile.File{}
	naming.Fill(p, func(m *pprof.Mapping) (*symfile.File, symfile.Mapping) {
		mapping := symfile.Mapping{
			Path: m.File, BuildID: m.BuildID, Start: m.Start, Len: m.Limit - m.Start, Offset: m.Offset,
			Kernel: strings.HasPrefix(m.File, "[kernel") || m.Start >= 1<<63 && m.File != "[vsyscall]",
			Time:   time.Unix(0, p.TimeNanos),
		}
		files[m] = symbolizer.Open(mapping)
		return files[m], mapping
	})

	column := slices.IndexFunc(p.SampleType, func(t *pprof.ValueType) bool { return t.Type == "samples" })
	lacking := naming.Leaves{}
	var total uint64
	for _, s := range p.Sample {
		if len(s.Location) == 0 || len(s.Value) == 0 {
			continue
		}
		leaf, n := s.Location[0], uint64(max(s.Value[max(column, 0)], 0))
		total += n
		// The kernel, the vDSO and generated code need only names.
		complete := naming.HasLine(leaf) || len(leaf.Line) > 0 && leaf.Mapping != nil && !isOnDisk(leaf.Mapping)
		file := files[leaf.Mapping]
		if file != nil && !complete {
			lacking.Add(file, leaf, n)
		}
	}
	return lacking.Warnings(total)
}

func isOnDisk(m *pprof.Mapping) bool {
	return m.Start < 1<<63 && !strings.HasPrefix(m.File, "[") && !strings.HasPrefix(m.File, "//")
}

func replaceFindings(runs []profile.Run, warnings []string) {
	for i := range runs {
		run := &runs[i]
		run.Findings = slices.DeleteFunc(run.Findings, func(f profile.Finding) bool { return f.Rule == naming.Rule })
		for _, message := range warnings {
			run.Findings = append(run.Findings, profile.Finding{Rule: naming.Rule, Severity: profile.Warning, Message: message})
		}
	}
}
