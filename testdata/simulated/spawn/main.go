//go:build linux

// Spawn stores 1,000 times on one line, runs a child that does so too, fails to
// run another, and replaces itself with a third.
package main

import (
	"os"
	"os/exec"
	"syscall"
	"unsafe"
)

var cells [1000]int

//go:noinline
func store() {
	for i := range cells {
		cells[i] = i // line:store
	}
}

func main() {
	store()
	if len(os.Args) > 1 {
		return
	}
	// Callgrind may fail when Go handles a signal, so SIGCHLD gets its default action back.
	var action [4]uintptr
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(syscall.SIGCHLD), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0)
	if exec.Command(os.Args[0], "child").Run() != nil || exec.Command("/nonexistent").Run() == nil {
		os.Exit(1)
	}
	panic(syscall.Exec(os.Args[0], []string{os.Args[0], "replaced"}, os.Environ()))
}
