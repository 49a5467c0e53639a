//go:build unix

package mapped

import (
	"os"

	"golang.org/x/sys/unix"
)

// Map returns the first size bytes of f. They outlive the descriptor and the
// file's name, and must be read under Guard.
func Map(f *os.File, size int64) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	return unix.Mmap(int(f.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE)
}

// Unmap releases what Map returned.
func Unmap(data []byte) { _ = unix.Munmap(data) }

// Evict takes what Map returned out of resident memory until it is read again.
func Evict(data []byte) { _ = unix.Madvise(data, unix.MADV_DONTNEED) }
