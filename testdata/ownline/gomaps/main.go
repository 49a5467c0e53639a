// Takes nearly all its page faults inside the library, under three lines. An argument shrinks the first.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

func fill(rates map[int]int, n int) {
	for i := range n {
		rates[i] = i // line:first
	}
}

func main() {
	debug.SetGCPercent(-1)
	rates, n := map[int]int{}, 150000
	if len(os.Args) > 1 {
		n = 10000
	}
	fill(rates, n)
	ones := slices.Repeat([]int{1}, 200000) // line:second
	text := strings.Repeat("x", 1000000)    // line:third
	runtime.KeepAlive([]any{rates, ones, text})
}
