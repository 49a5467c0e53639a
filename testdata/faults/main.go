// Faults takes 60,000, 30,000 and 10,000 page faults on three lines.
package main

import (
	"log"
	"os"
	"runtime"
	"syscall"
)

func main() {
	runtime.LockOSThread() // each further thread could leave part of a SAV unsampled
	size := os.Getpagesize()
	pages, err := syscall.Mmap(-1, 0, 100_000*size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		log.Fatal(err)
	}
	_ = syscall.Madvise(pages, syscall.MADV_NOHUGEPAGE) // fails only where there are no huge pages
	touchAll(pages, size)
}

//go:noinline
func touchAll(pages []byte, size int) {
	for i := range 60_000 {
		pages[i*size] = 1 // line:60000
	}
	for i := range 30_000 {
		pages[(60_000+i)*size] = 2 // line:30000
	}
	for i := range 10_000 {
		pages[(90_000+i)*size] = 3 // line:10000
	}
}
