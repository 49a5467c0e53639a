package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/profile"
)

// addOutputFlags adds -o and --force.
func addOutputFlags(cmd *cobra.Command, output *run.Output, defaultPath, usage string) {
	cmd.Flags().StringVarP(&output.Path, "output", "o", defaultPath, usage)
	addForceFlag(cmd, &output.Force)
}

func addForceFlag(cmd *cobra.Command, force *bool) {
	cmd.Flags().BoolVar(force, "force", false, "let the output replace an executable, an input or a file of another kind")
}

func labelSetter(labels *profile.Labels) func(string) error {
	return func(list string) error {
		for name := range strings.SplitSeq(strings.ToLower(list), ",") {
			label := map[string]*bool{"pid": &labels.PID, "tid": &labels.TID, "cpu": &labels.CPU}[strings.TrimSpace(name)]
			if label == nil {
				return fmt.Errorf("there is no label %q; use pid, tid or cpu", name)
			}
			*label = true
		}
		return nil
	}
}

func timeSetter(value *time.Duration) func(string) error {
	return func(s string) (err error) {
		*value, err = time.ParseDuration(s)
		if err != nil || *value < 0 {
			return errors.New("give a time with its unit, such as 500ms, 2s or 1m30s")
		}
		return nil
	}
}

// eventList gathers the names of each -e, which it splits as record does: a comma in cpu/event=0xd1,umask=8/ stays.
func eventList(names *[]string) func(string) error {
	return func(list string) error {
		items, err := eventname.SplitList(list)
		*names = append(*names, items...)
		return err
	}
}
