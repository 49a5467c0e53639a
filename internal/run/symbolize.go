package run

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/annotate"
	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/collect/naming"
	"github.com/hwprof/hwprof/internal/object/library"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/profile"
)

// Symbolize gives names and source lines to the profile at path in, saves it, and tells log what changed.
func Symbolize(ctx context.Context, in string, output Output, symbolDirs []string, log io.Writer) error {
	p, err := profile.ReadFile(in)
	if err != nil {
		return err
	}
	if err := merge.RefuseDifference(in, p); err != nil {
		return err
	}
	target := output.ForProfile("the profile to name", in)
	if err := target.Check(); err != nil {
		return err
	}
	hadLine := map[*pprof.Location]bool{}
	for _, location := range p.Pprof.Location {
		hadLine[location] = naming.HasLine(location)
	}
	before := withLines(p.Pprof)
	warnings := fillNames(p, symbolDirs, log)
	source.AttachFingerprintsLater(p, slices.DeleteFunc(slices.Clone(p.Pprof.Location), func(l *pprof.Location) bool { return hadLine[l] }))
	replaceFindings(p.Runs, warnings)
	if err := Save(ctx, p, target); err != nil {
		return err
	}
	for _, warning := range warnings {
		fmt.Fprintln(log, "warning:", text.Safe(warning.Message))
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
func fillNames(stored *profile.Profile, symbolDirs []string, log io.Writer) []rule.Finding {
	symbolizer := symfile.New(symfile.Options{SymbolDirs: symbolDirs})
	defer symbolizer.Close()
	symbolizer.Attend(log)
	p, wasMissing := stored.Pprof, map[*pprof.Mapping]bool{}
	for _, m := range p.Mapping {
		wasMissing[m] = !m.HasFunctions
	}
	found := newFoundBinaries(p, symbolizer)
	found.Name()
	annotate.BlameLater(stored, found, func(m *pprof.Mapping) bool { return wasMissing[m] })
	for _, damage := range annotate.FieldsLater(stored, found) {
		fmt.Fprintln(log, "warning:", text.Safe(damage.Message))
	}

	column := slices.IndexFunc(p.SampleType, func(t *pprof.ValueType) bool { return t.Type == "samples" })
	lacking, libraries := naming.Leaves{}, library.NewIndex(p)
	var total uint64
	for _, s := range p.Sample {
		if len(s.Location) == 0 || len(s.Value) == 0 {
			continue
		}
		leaf, n := s.Location[0], uint64(max(s.Value[max(column, 0)], 0))
		total += n
		// The kernel, the vDSO and generated code need only names.
		complete := naming.HasLine(leaf) || len(leaf.Line) > 0 && leaf.Mapping != nil && !isOnDisk(leaf.Mapping)
		file := found.files[leaf.Mapping]
		if file != nil && !complete {
			lacking.Add(file, leaf, n, libraries)
		}
	}
	return lacking.Warnings(total)
}

func isOnDisk(m *pprof.Mapping) bool {
	return m.Start < 1<<63 && !strings.HasPrefix(m.File, "[") && !strings.HasPrefix(m.File, "//")
}

func replaceFindings(runs []profile.Run, warnings []rule.Finding) {
	for i := range runs {
		run := &runs[i]
		run.Findings = slices.DeleteFunc(run.Findings, func(f profile.Finding) bool { return f.Rule == rule.Symbols.ID() })
		for _, warning := range warnings {
			run.Findings = append(run.Findings, storedFinding(warning))
		}
	}
}
