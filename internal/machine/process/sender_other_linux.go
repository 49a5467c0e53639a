//go:build !amd64 && !arm64

package process

import "golang.org/x/sys/unix"

func watchSender(unix.Signal) {}

func fromTerminal() bool { return InForeground() }
