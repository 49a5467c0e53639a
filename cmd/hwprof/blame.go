package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/profile"
)

func addBlameFlag(cmd *cobra.Command, blame *profile.Blame) {
	const usage = "`stalled|sampled`: charge the instruction that waited, or the one that the interrupt named (default stalled)"
	cmd.Flags().Func("blame", usage, func(s string) error {
		*blame = profile.Blame(strings.ToLower(s))
		if *blame != profile.BlameStalled && *blame != profile.BlameSampled {
			return errors.New("give stalled or sampled")
		}
		return nil
	})
	kinds := []string{string(profile.BlameStalled), string(profile.BlameSampled)}
	_ = cmd.RegisterFlagCompletionFunc("blame", cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp))
}
