package sampler

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// openCPUs opens events on whole CPUs, or on a control group's share of them.
func (s *Session) openCPUs() error {
	everything := eventTarget{pid: -1}
	if s.cfg.Cgroup == "" {
		return s.openAll(everything, everything)
	}
	dir, err := openCgroup(s.cfg.Cgroup)
	if err != nil {
		return err
	}
	defer dir.Close()
	group := eventTarget{pid: int(dir.Fd()), flags: unix.PERF_FLAG_PID_CGROUP}
	// A cgroup's time jumps when its first event on a CPU is enabled, which would spoil
	// that event's multiplex scale. So a dummy event is enabled first, and never disabled.
	for _, cpu := range s.measuredCPUs() {
		group.cpu = cpu
		attr := s.features.dummyAttr()
		if _, err := s.open(&attr, tracker, group, -1); err != nil {
			return s.explain(err, nil, group)
		}
	}
	// A process may join the group after it has mapped its code, so the tracker covers all processes.
	return s.openAll(group, everything)
}

// openCgroup takes a directory, or a name as /proc/PID/cgroup gives it.
func openCgroup(name string) (*os.File, error) {
	for _, root := range []string{"", "/sys/fs/cgroup/perf_event", "/sys/fs/cgroup/unified", "/sys/fs/cgroup"} {
		path := filepath.Join(root, name)
		if _, err := os.Stat(filepath.Join(path, "cgroup.procs")); err == nil {
			return os.Open(path)
		}
	}
	return nil, fmt.Errorf("there is no control group %s; /proc/PID/cgroup names that of a process", name)
}
