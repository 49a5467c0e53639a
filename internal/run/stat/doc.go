// Package stat takes exact counts of a command, of processes or of CPUs.
package stat
