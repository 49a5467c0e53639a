// Gosteps runs each kind of frame once under walk, for a test that stops at
// every instruction. Nothing there checks the stack, so nothing is preempted.
package main

import "runtime"

func init() { runtime.LockOSThread() }

var (
	sink     int
	from, to = make([]byte, 300), make([]byte, 300)
)

//go:noinline
//go:nosplit
func frameless(n int) int { return n * 7 }

//go:noinline
//go:nosplit
func leafWithFrame(n int) int {
	var block [8]int
	block[n&7] = n
	return block[sink&7]
}

//go:noinline
//go:nosplit
func large(n int) int {
	var block [50]int
	block[n&31] = frameless(n)
	return block[sink&31] + leafWithFrame(n)
}

//go:noinline
//go:nosplit
func copies() { copy(to, from) }

//go:noinline
//go:nosplit
func walk() {
	sink += large(3) + frameless(4)
	copies()
}

func main() { walk() }
