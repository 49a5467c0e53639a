// Takes 600, 300 and 100 page faults in three functions, all through one inlined call.
package main

import "syscall"

var page = syscall.Getpagesize()

func touch(memory []byte, i int) {
	memory[i] = 1 // line:touch
}

func fresh(pages int) []byte {
	memory, _ := syscall.Mmap(-1, 0, pages*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	_ = syscall.Madvise(memory, syscall.MADV_NOHUGEPAGE)
	return memory
}

//go:noinline
func most() {
	memory := fresh(600)
	for i := range 600 {
		touch(memory, i*page) // line:600
	}
}

//go:noinline
func some() {
	memory := fresh(300)
	for i := range 300 {
		touch(memory, i*page) // line:300
	}
}

//go:noinline
func few() {
	memory := fresh(100)
	for i := range 100 {
		touch(memory, i*page) // line:100
	}
}

func main() {
	most()
	some()
	few()
}
