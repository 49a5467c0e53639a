package doctor

import (
	"errors"
	"fmt"
	"syscall"
)

func sysctl(name string, value int) string {
	return fmt.Sprintf("\nsudo sysctl kernel.%s=%d", name, value)
}

func (s System) perfEvents() Check {
	c := Check{Name: "perf events", Status: Blocked, Found: fmt.Sprintf("refused (%v)", s.OpenError), Effect: "record and stat cannot measure anything."}
	switch {
	case s.OpenError == nil:
		c.Status, c.Found, c.Effect = OK, "open", "Clocks, page faults and watchpoints can be counted and sampled."
	case s.refusedBySeccomp():
		c.Fix = "see seccomp, below."
	case s.refusedByParanoid():
		c.Fix = "see the paranoid level, below."
	case errors.Is(s.OpenError, syscall.ENOSYS):
		c.Fix = "use a kernel built with CONFIG_PERF_EVENTS, outside any sandbox or emulator that leaves out perf_event_open."
	case errors.Is(s.OpenError, syscall.EACCES), errors.Is(s.OpenError, syscall.EPERM):
		c.Fix = "a security module such as SELinux denies it; allow perf_event in its policy."
	default:
		c.Fix = "look for the cause in the kernel's log.\nsudo dmesg"
	}
	return c
}

func (s System) filtered() bool { return s.status("Seccomp") == "2" }

// refusedBySeccomp goes by the errno: a seccomp filter answers EPERM or ENOSYS, and the kernel's own refusal is
// EACCES.
func (s System) refusedBySeccomp() bool {
	return s.filtered() && (errors.Is(s.OpenError, syscall.EPERM) || errors.Is(s.OpenError, syscall.ENOSYS))
}

// Only some distributions' kernels give a meaning to the levels above 2.
func (s System) refusedByParanoid() bool {
	return s.Machine.Paranoid > 2 && errors.Is(s.OpenError, syscall.EACCES)
}

func (s System) paranoid() Check {
	const name = "perf_event_paranoid"
	level := s.Machine.Paranoid
	c := Check{Name: "paranoid level", Status: Limited, Found: fmt.Sprint(level)}
	switch {
	case !s.exists("proc/sys/kernel/" + name):
		c.Status, c.Found, c.Effect = Note, "unknown", "Without /proc/sys/kernel/"+name+", only trying tells what may be measured."
	case s.refusedByParanoid():
		c.Status, c.Effect = Blocked, "This kernel refuses every event to an ordinary user."
		c.Fix = "level 2 lets users measure their own programs in user space." + sysctl(name, 2)
	case s.allows(0):
		c.Status, c.Effect = OK, "Your programs, the kernel and whole CPUs may be measured."
		if level > 0 {
			c.Found += ", lifted by this process's capabilities"
		}
	case level == 1:
		c.Effect = "Your programs may be measured, in the kernel too; whole CPUs (-a, -C, --cgroup) and uncore events may not."
		c.Fix = "if you need those, use sudo, or lower the level." + sysctl(name, 0)
	default:
		c.Effect = "Your programs may be measured in user space only: no :k, context switches, tracepoints or whole CPUs."
		c.Fix = "if you need those, use sudo, or lower the level: 1 allows the kernel, and 0 whole CPUs." + sysctl(name, 1)
	}
	return c
}

func (s System) seccomp() Check {
	c := Check{Name: "seccomp", Status: OK, Found: "a filter is on"}
	switch {
	case s.refusedBySeccomp():
		c.Status, c.Effect = Blocked, "The filter is the likely reason that perf_event_open is refused."
		c.Fix = "start the container with --cap-add PERFMON, or allow perf_event_open in its seccomp profile or in the service's SystemCallFilter."
	case s.filtered():
		c.Effect = "It lets perf_event_open through."
	case s.status("Seccomp") == "":
		c.Found, c.Effect = "not reported", "/proc/self/status names no filter."
	default:
		c.Found, c.Effect = "no filter", "No system call is held back."
	}
	return c
}
