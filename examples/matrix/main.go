// Matrix sums a matrix in the wrong order, to give hwprof something to find.
// With -rows it sums the same numbers in the order in which they lie in memory.
package main

import (
	"flag"
	"fmt"
)

func main() {
	n := flag.Int("n", 4096, "the matrix has `N` rows and N columns")
	byRows := flag.Bool("rows", false, "walk it by rows: the fix")
	flag.Parse()

	m := make([]float64, *n**n) // row after row
	for i := range m {
		m[i] = 1
	}
	total := 0.0
	for range 4 {
		if *byRows {
			total += sum(m, *n, *n, 1)
		} else {
			total += sum(m, *n, 1, *n)
		}
	}
	fmt.Printf("%.0f\n", total)
}

// sum visits every element. An inner step of 1 uses all 8 numbers of each cache
// line that it loads. An inner step of n, down a column, uses one.
func sum(m []float64, n, outerStep, innerStep int) (total float64) {
	for i := range n {
		for j := range n {
			total += m[i*outerStep+j*innerStep]
		}
	}
	return total
}
