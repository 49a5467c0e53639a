//go:build !unix

package mapped

import (
	"io"
	"os"
)

// Map returns the first size bytes of f.
func Map(f *os.File, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(f, data)
	return data, err
}

// Unmap leaves the bytes to the garbage collector.
func Unmap([]byte) {}

// Evict leaves paging to the system.
func Evict([]byte) {}
