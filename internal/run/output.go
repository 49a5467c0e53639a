package run

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// The default profile, and the one before it.
const (
	DefaultProfile  = "hwprof.pb.gz"
	PreviousProfile = "hwprof.old.pb.gz"
)

// An Output is the flags -o and --force.
type Output struct {
	Path  string
	Force bool
}

// ForProfile returns the target for a profile that is made from inputs.
func (o Output) ForProfile(inputsAre string, inputs ...string) outfile.Target {
	t := outfile.Target{Path: o.Path, Flag: "-o", Kind: outfile.Profile, Inputs: inputs, InputsAre: inputsAre, Force: o.Force}
	if filepath.Base(o.Path) == DefaultProfile {
		t.Previous = filepath.Join(filepath.Dir(o.Path), PreviousProfile)
	}
	return t
}

// ForDifference returns the target for one profile less another. It replaces
// only an earlier difference, since in "diff -o r?.pb.gz" the output is a recording.
func (o Output) ForDifference(inputsAre string, inputs ...string) outfile.Target {
	t := o.ForProfile(inputsAre, inputs...)
	t.Kind, t.Previous = outfile.Kind{Name: "difference", Earlier: "an earlier difference", Matches: isDifference}, ""
	return t
}

func isDifference(r io.Reader) bool {
	var start bytes.Buffer
	comments, _ := pprofio.Comments(io.TeeReader(r, &start)) // a profile that is not gzipped has none
	if tally.SaysDifference(comments) {
		return true
	}
	p, err := profile.Read(io.MultiReader(&start, r)) // only its samples tell one that pprof made
	return err == nil && tally.IsDifference(p)
}

// Save masks the secrets in a profile and writes it. If that fails, the files that were there stay whole,
// and the error says where the profile went instead.
func Save(ctx context.Context, p *profile.Profile, to outfile.Target) error {
	for i := range p.Runs {
		maskSecrets(&p.Runs[i])
	}
	var content bytes.Buffer
	if err := p.Write(&content); err != nil {
		return err
	}
	err := to.Save(ctx, content.Bytes())
	if err == nil {
		return nil
	}
	if spare, ok := outfile.Rescue("hwprof-*.pb.gz", content.Bytes()); ok {
		return fmt.Errorf("%w\nThe profile is saved as %s instead", err, spare)
	}
	return fmt.Errorf("%w\nNo temporary or home directory has room for it either; free some space and try again", err)
}

func maskSecrets(run *profile.Run) {
	masked := text.MaskSecrets(run.Command)
	if slices.Equal(masked, run.Command) {
		return
	}
	run.Command = masked
	for i, f := range run.Findings { // those of an older hwprof quote the whole command
		run.Findings[i].Message = text.MaskSecretsIn(f.Message)
	}
}
