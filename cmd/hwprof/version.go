package main

import "runtime/debug"

// version is the tag or commit that the go command found when it built us.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
