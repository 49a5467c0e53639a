//go:build amd64 || arm64

package workload

import "unsafe"

// chain runs n rounds of 100 operations of one cycle, each of which needs the
// one before, then a decrement and a branch.
func chain(n int)

// access runs n rounds of three loads, two stores, a decrement and a branch, all within one cache line.
func access(n int, line *[8]uint64)

// guess runs n rounds with one branch on a random bit.
func guess(n int)

// chase follows n pointers, and flushes each line from every cache once it has
// read it. Each round also has three loads that hit, from line.
func chase(n int, start unsafe.Pointer, line *[8]uint64)

// chaseLoop is the part of chase that starts with the load that misses. It takes its arguments in registers.
func chaseLoop() //nolint:unused // chase jumps to it

// poke writes n times, stride bytes apart.
func poke(n int, start unsafe.Pointer, stride int)
