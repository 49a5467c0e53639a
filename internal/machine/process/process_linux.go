// Package process starts the user's program and reports on it as a shell would.
package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/hwprof/hwprof/internal/base/text"
)

// Command prepares a program that owns our standard input, output and error.
func Command(args []string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil // the user put "." on PATH, and typed this name
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

// A StartError says that a program could not be run.
type StartError struct {
	name string
	err  error
}

// Start starts cmd, or returns a *StartError.
func Start(cmd *exec.Cmd) error {
	heldAtStart.Store(int32(len(held)))
	if err := cmd.Start(); err != nil {
		return &StartError{cmd.Args[0], err}
	}
	return nil
}

func (e *StartError) Error() string {
	cause := e.err.Error()
	info, statErr := os.Stat(e.name)
	exists := statErr == nil
	switch {
	case e.name == "":
		return "the program's name is empty; check the variable that should hold it"
	case e.missing() && !strings.Contains(e.name, "/") && exists:
		cause = "it is not on PATH; for the file in this directory, write ./" + e.name
	case e.missing() && !strings.Contains(e.name, "/"):
		cause = "it is not on PATH; check the name, or give its path"
	case e.missing() && exists:
		cause = "its interpreter or dynamic loader is missing; check its #! line, or run ldd on it"
	case e.missing():
		cause = "there is no such file; check the path"
	case exists && info.IsDir():
		cause = "it is a directory; name the program in it"
	case errors.Is(e.err, fs.ErrPermission):
		cause = "permission denied; make it executable with chmod +x"
	case errors.Is(e.err, syscall.ENOEXEC):
		cause = "it is not a program for this machine; a script needs a #! line"
	}
	return fmt.Sprintf("cannot run %s: %s", text.MaskSecretsIn(e.name), cause)
}

func (e *StartError) Unwrap() error { return e.err }

// ExitStatus is 127 for a program that is missing, and 126 for one that cannot run.
func (e *StartError) ExitStatus() int {
	if e.missing() {
		return 127
	}
	return 126
}

func (e *StartError) missing() bool {
	return e.name == "" || errors.Is(e.err, exec.ErrNotFound) || errors.Is(e.err, fs.ErrNotExist)
}

// Status returns the exit status of a program that has ended: 128+N for signal N.
func Status(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
