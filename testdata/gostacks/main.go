// Gostacks spends its time under call chains that are known from the source.
// Its arguments are a mode and a number of rounds.
package main

import (
	"os"
	"strconv"
	"time"
)

var (
	sink     int //nolint:unused // writing it keeps the work from being optimised away
	from, to = make([]byte, 1<<16), make([]byte, 1<<16)
)

//go:noinline
func small(n int) int { return n*n + 1 }

//go:noinline
func leaf() {
	for i := range 1_000_000 {
		sink += small(i)
	}
}

//go:noinline
func move() {
	for range 400 {
		copy(to, from)
	}
}

//go:noinline
func tellTime() {
	for range 10_000 {
		sink += time.Now().Nanosecond()
	}
}

//go:noinline
func inner(work func()) { work() }

//go:noinline
func outer(work func(), rounds int) {
	for range rounds {
		inner(work)
	}
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[2])
	outer(map[string]func(){"leaf": leaf, "copy": move, "time": tellTime}[os.Args[1]], rounds)
}
