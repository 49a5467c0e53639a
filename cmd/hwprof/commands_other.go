//go:build !linux || !(amd64 || arm64)

package main

import "github.com/spf13/cobra"

// measuringCommands is empty, as measuring needs Linux on amd64 or arm64.
func measuringCommands() []*cobra.Command { return nil }
