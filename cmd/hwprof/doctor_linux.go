//go:build amd64 || arm64

package main

import (
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/run/doctor"
	"github.com/hwprof/hwprof/internal/run/doctor/workload"
)

func newDoctorCommand() *cobra.Command {
	var (
		machine                 machineFlags
		events                  []string
		validate, serve, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine allows, and test whether its events count truly",
		Long: `Doctor looks at the counters, the hypervisor or container, permissions and
limits, and gives the effect of each with its fix. It changes nothing. It samples
a loop that waits in one load, to see where this machine puts the samples.

With --validate it also runs built-in workloads whose counts are known, and says
for each event whether this machine counts and samples it truly.

The exit status is 1 when no event can be opened, or when one gives a false figure.`,
		Example: `  hwprof doctor
  hwprof doctor --validate
  hwprof doctor --validate -e page-faults --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if serve {
				return workload.Serve(cmd.InOrStdin(), cmd.OutOrStdout())
			}
			m, err := machine.machine()
			if err != nil {
				return err
			}
			host := doctor.Host(m)
			report := host.Examine()
			worker := func() *exec.Cmd { return exec.Command("/proc/self/exe", "doctor", "--serve-workloads") }
			if !report.Blocked() {
				report.Checks = append(report.Checks, host.Placement(cmd.Context(), worker()))
			}
			if (validate || events != nil) && !report.Blocked() {
				if report.Trials, err = host.Validate(cmd.Context(), events, worker()); err != nil {
					return err
				}
			}
			err = writeResult(cmd.OutOrStdout(), report, asJSON)
			if err != nil || !report.Failed() {
				return err
			}
			return checkFailed
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&validate, "validate", false, "test the events on workloads whose counts are known")
	flags.StringSliceVarP(&events, "event", "e", nil, "validate only the events with these `NAMES`")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	flags.BoolVar(&serve, "serve-workloads", false, "")
	_ = flags.MarkHidden("serve-workloads")
	return cmd
}
