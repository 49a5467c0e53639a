package main

import (
	"regexp"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/analyze/tally"
)

const focusUsage = "keep the stacks with a function or file that matches `REGEX`"

func addChargeFlag(cmd *cobra.Command, charge *tally.Charge) {
	const usage = "`own|leaf`: charge the language's library to the line that calls it (default), or give it rows"
	cmd.Flags().Func("charge", usage, func(typed string) (err error) {
		*charge, err = tally.ParseCharge(typed)
		return err
	})
	choices := []string{string(tally.ChargeOwn), string(tally.ChargeLeaf)}
	_ = cmd.RegisterFlagCompletionFunc("charge", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// pattern reads a flag's regular expression.
func pattern(compiled **regexp.Regexp) func(string) error {
	return func(typed string) (err error) {
		*compiled, err = regexp.Compile(typed)
		return err
	}
}
