package procfs

import (
	"testing"
	"testing/fstest"
)

func threadFile(name, content string) FS {
	return FS{fstest.MapFS{"7/task/8/" + name: {Data: []byte(content)}}}
}

// The three forms are those of proc_pid_syscall(5).
func TestBlocked(t *testing.T) {
	for line, want := range map[string]Syscall{
		"202 0x10 0x80 0x2 0x0 0x5 0x6 0x7ffc0 0x401000\n": {202, [6]uint64{0x10, 0x80, 2, 0, 5, 6}, 0x7ffc0, 0x401000},
		"-1 0x7ffc0 0x401000\n":                            {Number: -1, SP: 0x7ffc0, PC: 0x401000},
		"running\n":                                        {},
	} {
		got, blocked, err := threadFile("syscall", line).Blocked(7, 8)
		if got != want || blocked != (want.PC != 0) || err != nil {
			t.Errorf("%q gives %+v, %v, %v", line, got, blocked, err)
		}
	}
	for _, line := range []string{"", "0 0x1", "0 0x1 0x2 0x3", "x 0x1 0x2", "0 0x1 y"} {
		if _, blocked, err := threadFile("syscall", line).Blocked(7, 8); blocked || err == nil {
			t.Errorf("%q is taken for a system call", line)
		}
	}
}

func TestAsleep(t *testing.T) {
	for stat, want := range map[string]bool{"8 (a) S 1": true, "8 (a) D 1": true, "8 (a) S b) R 1": false, "8 (a) Z 1": false, "": false} {
		if got := threadFile("stat", stat).Asleep(7, 8); got != want {
			t.Errorf("%q: asleep = %v", stat, got)
		}
	}
}
