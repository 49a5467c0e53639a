package run

import (
	"bytes"
	"context"
	"io"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/profile"
)

// mergeMark is the hidden comment that tells the result of merge from a recording with several runs.
const mergeMark = "#hwprof-merge"

// Merge sums the profiles at paths and saves the sum. It replaces only an
// earlier sum, since in "merge -o r?.pb.gz" the output is a recording.
func Merge(ctx context.Context, paths []string, output Output) (*profile.Profile, error) {
	target := output.ForProfile("one of the profiles to sum (a rerun would count it twice)", paths...)
	target.Kind = outfile.Kind{Name: "sum", Earlier: "an earlier merge", Matches: isMerge}
	target.Previous = "" // an earlier sum must not push out the recording that is kept there
	if err := target.Check(); err != nil {
		return nil, err
	}
	sum, err := merge.Files(paths)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(sum.Pprof.Comments, mergeMark) {
		sum.Pprof.Comments = append(sum.Pprof.Comments, mergeMark)
	}
	return sum, Save(ctx, sum, target)
}

func isMerge(r io.Reader) bool {
	var start bytes.Buffer
	comments, err := pprofio.Comments(io.TeeReader(r, &start))
	if err != nil || slices.Contains(comments, mergeMark) {
		return err == nil
	}
	p, err := profile.Read(io.MultiReader(&start, r))
	return err == nil && holdsSeveralRecordings(p)
}

// holdsSeveralRecordings tells a sum that has no mark by what one recording cannot hold. That has
// one command and host, and runs that either are passes with events of their own or label their samples.
func holdsSeveralRecordings(p *profile.Profile) bool {
	isLabelled := func(s *pprof.Sample) bool { return len(s.Label[schema.LabelRun]) > 0 }
	mayRepeat := len(p.Pprof.Sample) == 0 || slices.ContainsFunc(p.Pprof.Sample, isLabelled)
	sameName := func(a, b profile.Event) bool { return a.Name == b.Name }
	for i := 1; i < len(p.Runs); i++ {
		first, run := p.Runs[0], p.Runs[i]
		sameJob := slices.Equal(run.Command, first.Command) && run.Host == first.Host && run.Source == first.Source
		if !sameJob || !mayRepeat && slices.EqualFunc(run.Events, first.Events, sameName) {
			return true
		}
	}
	return false
}
