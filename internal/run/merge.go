package run

import (
	"context"
	"io"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/base/pprofio"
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
	comments, err := pprofio.Comments(r)
	return err == nil && slices.Contains(comments, mergeMark)
}
