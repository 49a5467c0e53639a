package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/show/eventinfo"
	"github.com/hwprof/hwprof/sampler/event"
)

// machineFlags choose the machine whose events are meant.
type machineFlags struct {
	cpu, smt string
	events   []string
}

func (f *machineFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.cpu, "cpu", "", "use the events of the CPU with this `ID`, such as haswellx or GenuineIntel-6-3F")
	cmd.Flags().StringVar(&f.smt, "smt", "", "whether that CPU's SMT is `on|off`")
	cmd.Flags().StringArrayVar(&f.events, "events", nil, "add the events of this `FILE` or folder, in perf's pmu-events JSON")
	_ = cmd.RegisterFlagCompletionFunc("cpu", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return eventinfo.CPUNames(), cobra.ShellCompDirectiveNoFileComp
	})
	_ = cmd.RegisterFlagCompletionFunc("smt", cobra.FixedCompletions([]string{"on", "off"}, cobra.ShellCompDirectiveNoFileComp))
}

// machine is the host, unless --cpu names another.
func (f *machineFlags) machine() (*event.Machine, error) {
	if f.cpu != "" {
		return f.machineFor("", nil)
	}
	return f.finish(event.Host())
}

// machineFor is the CPU that a file names, unless --cpu names another. smt is nil when unknown.
func (f *machineFlags) machineFor(cpu string, smt *bool) (*event.Machine, error) {
	on := smt != nil && *smt
	m, err := event.ForCPU(cmp.Or(f.cpu, cpu), on)
	if err != nil && f.cpu == "" {
		m, err = event.ForCPU("", on) // a file from a CPU that we cannot name is still worth reading
	}
	return f.finish(m, err)
}

func (f *machineFlags) finish(m *event.Machine, err error) (*event.Machine, error) {
	if err != nil {
		return nil, err
	}
	switch strings.ToLower(f.smt) {
	case "":
	case "on", "off":
		m.SMT = strings.EqualFold(f.smt, "on")
	default:
		return nil, fmt.Errorf("--smt takes on or off, not %q", f.smt)
	}
	if config, err := os.UserConfigDir(); err == nil {
		if err := run.LoadConfig(m, filepath.Join(config, "hwprof", "events")); err != nil {
			return nil, err
		}
	}
	for _, path := range f.events {
		if err := m.LoadEvents(path); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// completeEvents completes the last name in a list of event specs, for cobra's RegisterFlagCompletionFunc.
func (f *machineFlags) completeEvents(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	m, err := f.machine()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return eventinfo.Complete(m, typed), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
