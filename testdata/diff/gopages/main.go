// The Go form of pages.c. Tests also add a closure, which renumbers the others.
package main

import (
	"os"
	"syscall"
)

// edit
func fresh(bytes int) []byte {
	pages, err := syscall.Mmap(-1, 0, bytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		panic(err)
	}
	_ = syscall.Madvise(pages, syscall.MADV_NOHUGEPAGE)
	return pages
}

func helper(pages []byte, count, size int) {
	for i := range count {
		pages[i*size] = 1
	}
}

func hot(size int) {
	a, b, c := fresh(9000*size), fresh(9000*size), fresh(9000*size)
	// closure
	// edit
	func() {
		for i := range 3000 {
			a[i*size] = 1
		}
	}()
	// edit
	for i := range 4000 {
		b[i*size] = 1 // line:doubled
	}
	helper(c, 3000, size)
}

func main() { hot(os.Getpagesize()) }
