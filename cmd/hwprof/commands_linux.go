//go:build amd64 || arm64

package main

import "github.com/spf13/cobra"

// measuringCommands are those that open perf events.
func measuringCommands() []*cobra.Command {
	return []*cobra.Command{newRecordCommand(), newStatCommand(), newDoctorCommand(), newPrepareCommand()}
}
