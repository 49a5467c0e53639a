// Cgostacks spends its time in C that Go called, and in Go that this C called back.
package main

// #cgo framepointers CFLAGS: -fno-omit-frame-pointer
// void c_outer(int back);
import "C"

import (
	"os"
	"strconv"
)

var sink int

//go:noinline
func spin() {
	for i := range 2_000_000 {
		sink += i
	}
}

//export callback
func callback() { spin() }

//go:noinline
func outer(rounds int) {
	for i := range 2 * rounds {
		C.c_outer(C.int(i % 2))
	}
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	outer(rounds)
}
