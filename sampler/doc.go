// Package sampler opens the events of a plan on a program, on running
// processes or on CPUs, and yields the kernel's records in time order,
// followed by each event's exact count. It works on Linux alone.
package sampler
