package process

import (
	"io"
	"os"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"
)

// inheritedFiles has the offset of each file beyond the standard three that a program inherits from us for reading.
type inheritedFiles map[int]int64

func findInheritedFiles() inheritedFiles {
	files := inheritedFiles{}
	entries, _ := os.ReadDir("/proc/self/fd") // recording needs /proc, and says so
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		offset, err := unix.Seek(fd, 0, io.SeekCurrent)
		if fd > unix.Stderr && err == nil && isInheritedInput(fd) {
			files[fd] = offset
		}
	}
	return files
}

func (f inheritedFiles) rewind() {
	for fd, offset := range f {
		_, _ = unix.Seek(fd, offset, io.SeekStart) // it could seek before
	}
}

func isInheritedInput(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	status, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0 && status&unix.O_ACCMODE == unix.O_RDONLY
}

var descriptorName = regexp.MustCompile(`(?:/dev|/proc/self)/fd/(\d+)`)

// PipeArgument returns the name of a pipe to read that a command's arguments hold,
// as a shell's <(…) leaves, or "". Only one run could read it.
func PipeArgument(command []string) string {
	for _, argument := range command {
		for _, match := range descriptorName.FindAllStringSubmatch(argument, -1) {
			fd, _ := strconv.Atoi(match[1])
			var stat unix.Stat_t
			isPipe := unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO
			if fd > unix.Stderr && isPipe && isInheritedInput(fd) {
				return match[0]
			}
		}
	}
	return ""
}
