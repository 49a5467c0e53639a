package main

import (
	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/show/eventinfo"
)

func newListCommand() *cobra.Command {
	var machine machineFlags
	var cpus, asJSON bool
	cmd := &cobra.Command{
		Use:   "list [WORD...]",
		Short: "List the events of this machine, or of another CPU",
		Long: `List the events and metrics of this machine, or of the CPU given with --cpu. Each
WORD must occur in the name, meaning or kind: alias, software, generic, vendor, pmu,
tracepoint, metric or topdown.`,
		Example: `  hwprof list
  hwprof list tlb miss
  hwprof list --cpu haswellx L2_RQSTS
  hwprof list --cpus`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, words []string) error {
			if cpus {
				return writeResult(cmd.OutOrStdout(), eventinfo.ListCPUs(), asJSON)
			}
			m, err := machine.machine()
			if err != nil {
				return err
			}
			return writeResult(cmd.OutOrStdout(), eventinfo.Search(m, words), asJSON)
		},
	}
	machine.register(cmd)
	cmd.Flags().BoolVar(&cpus, "cpus", false, "list the CPUs that --cpu takes")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
