//go:build amd64 || arm64

package process

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Package os/signal does not say who sent a signal, and Ctrl-C, which the
// program gets too, must be told from kill -INT, which it does not. So
// noteSender runs before Go's own handler, and keeps the signal's si_code.
var (
	lastCode  atomic.Int32
	goHandler uintptr //nolint:unused // the assembly reads it
)

// noteSender is a signal handler. Only the kernel calls it.
func noteSender() //nolint:unused // the assembly takes its address

func noteSenderAddress() uintptr

// watchSender is for a signal that signal.Notify has taken.
func watchSender(s unix.Signal) {
	var action struct{ handler, flags, restorer, mask uintptr }
	const maskSize = 8
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), 0, uintptr(unsafe.Pointer(&action)), maskSize, 0, 0)
	if errno == 0 && action.handler != noteSenderAddress() {
		goHandler, action.handler = action.handler, noteSenderAddress()
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
	}
}

// fromTerminal reports whether the last watched signal was typed.
func fromTerminal() bool {
	const siKernel = 0x80
	return lastCode.Load() == siKernel
}
