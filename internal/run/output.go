package run

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hwprof/hwprof/internal/base/outfile"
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
