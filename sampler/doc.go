// Package sampler opens the events of a plan on a program, on running
// processes or on CPUs, and yields the kernel's records in time order,
// followed by each event's exact count. It works on Linux alone.
//
// Beside the plan's events, a session opens dummy events of its own: one that
// brings PERF_RECORD_MMAP2, _COMM, _FORK and _EXIT, as perf's tracking event
// does, and one that measures how long the target ran. Each CPU has one ring for
// samples and one for those tracking records.
package sampler
