// Package counter counts events around a region of the program that calls it,
// as PAPI does in C. Events are named as for the hwprof command, such as
// "instructions", "L1_MISS" or "page-faults". It works on Linux alone.
//
// The kernel counts threads, and Go moves goroutines between threads. So there
// are two kinds of [Counter]:
//
//   - [Open] locks the calling goroutine to its thread and counts that thread.
//     Work that it hands to other goroutines is not counted, nor is the garbage
//     collector's background work.
//   - [OpenProcess] counts every thread, so all goroutines and the runtime.
//
// Every [Count] has a [Kind]. With more hardware events than counters, the
// kernel gives them turns of a few milliseconds and the value is an estimate.
// An event that never had a turn is not measured, and its value is NaN, not 0.
//
// [Benchmark] reports events per operation in a Go benchmark.
package counter
