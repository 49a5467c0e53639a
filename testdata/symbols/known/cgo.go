//go:build cgo

package main

// #cgo CFLAGS: -O2 -g
// #define MAIN known
// #include "../known.c"
import "C"

// With cgo, the program takes the faults of known.c too.
func init() { C.known(1, nil) }
