// Hwprof samples CPU events in a program and writes a pprof profile of scaled
// event counts. Run "hwprof help" for its commands.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/run"
)

const (
	defaultProfile  = run.DefaultProfile
	previousProfile = run.PreviousProfile
)

// exitStatus ends hwprof with that status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// checkFailed is the status of a failed check or gate.
const checkFailed exitStatus = 1

// runsProgram annotates the commands that exit as their program did. Their
// own failures are 125, to stay apart from the program's.
var runsProgram = map[string]string{"runs-program": "true"}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "hwprof",
		Short: "Sample CPU events and find the source lines behind them",
		Long: `hwprof samples CPU events in a Linux program and writes a pprof profile of
scaled event counts, each beside the event's exact count.`,
		Example: `  hwprof record -e L1_MISS:sa=2000 ./app
  hwprof report`,
		Version:          version(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(cmd *cobra.Command, args []string) { setGCPolicy(cmd.Name(), args) },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		newCheckCommand(), newDiffCommand(), newExplainCommand(), newImportCommand(), newListCommand(),
		newMergeCommand(), newReportCommand(), newSymbolizeCommand(), newViewCommand(),
	)
	root.AddCommand(measuringCommands()...)
	root.AddCommand(releaseCommands()...)
	return root
}

// heapFloor is never touched. It only makes the garbage collector count the heap as larger.
var heapFloor []byte //nolint:unused // being reachable is its use

// setGCPolicy is the one place that tunes Go's garbage collector. A GOGC in the environment wins.
func setGCPolicy(command string, args []string) {
	switch {
	case os.Getenv("GOGC") != "":
	case command == "symbolize": // demangling leaves much garbage
		debug.SetGCPercent(200)
	case command == "report" && len(args) <= 1, command == "diff" && len(args) == 2:
		// Nearly all that they allocate stays in use, so collecting often finds little, and takes a quarter of the time.
		debug.SetGCPercent(300)
	case len(args) > 1 && slices.Contains([]string{"merge", "report", "view"}, command):
		// Each input is garbage at once, so beside a small sum the collector would run after every few,
		// which costs half as much CPU time again. A higher GOGC would multiply the memory of a large sum.
		heapFloor = make([]byte, 32<<20)
	}
}

func main() {
	cmd, err := newRootCommand().ExecuteC()
	if err == nil {
		return
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	fmt.Fprintln(os.Stderr, "hwprof:", text.SafeLines(err.Error()))
	os.Exit(failureStatus(cmd, err))
}

func failureStatus(cmd *cobra.Command, err error) int {
	var own interface{ ExitStatus() int }
	switch {
	case errors.As(err, &own):
		return own.ExitStatus()
	case cmd.Annotations["runs-program"] != "":
		return 125
	}
	return 2
}
