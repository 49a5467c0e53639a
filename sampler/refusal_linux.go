package sampler

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A refusal is an errno from perf_event_open, with its cause and the way out.
type refusal struct {
	message string
	errno   error
}

func (r *refusal) Error() string { return r.message }
func (r *refusal) Unwrap() error { return r.errno }

// explain adds cause and way out to an error of perf_event_open. a is nil for our own dummy events.
func (s *Session) explain(err error, a *event.Attr, at eventTarget) error {
	subject := "cannot open a perf event"
	if a == nil {
		a = &event.Attr{}
	} else {
		subject = "cannot measure " + a.Name
	}
	return &eventname.Refusal{Subject: subject, Cause: &refusal{s.cause(err, a, at), err}}
}

func (s *Session) cause(err error, a *event.Attr, at eventTarget) string {
	errno, _ := errors.AsType[unix.Errno](err)
	switch {
	case errno == unix.EACCES:
		return s.permissionCause(a, at)
	case errno == unix.EPERM && a.Name != "":
		return "the kernel allows it only with CAP_PERFMON or as root, and not under lockdown; run hwprof with sudo"
	case errno == unix.EPERM:
		return "perf_event_open is blocked, most likely by a container's seccomp filter; " +
			"start the container with --cap-add PERFMON, or use --simulate"
	case errno == unix.ENOSYS:
		return "this kernel or sandbox has no perf_event_open; use a kernel with CONFIG_PERF_EVENTS, or use --simulate"
	case errno == unix.EMFILE || errno == unix.ENFILE:
		var limit unix.Rlimit
		_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
		return fmt.Sprintf("the limit of %d open files is too low, as each event takes one per CPU and attached thread; "+
			"raise it with ulimit -n, or measure fewer events", limit.Cur)
	case at.flags&unix.PERF_FLAG_PID_CGROUP != 0 && a.Name == "":
		return fmt.Sprintf("%s is not a control group that has the perf_event controller (%v); "+
			"on a new cgroup2 mount, enable any controller in its parent's cgroup.subtree_control; the kernel needs CONFIG_CGROUP_PERF", s.cfg.Cgroup, err)
	case errno == unix.ENODEV && a.Name == "":
		return fmt.Sprintf("CPU %d has gone offline; run hwprof again", at.cpu)
	case errno == unix.ENOSPC && a.Type == unix.PERF_TYPE_BREAKPOINT:
		return "all debug registers are taken; use fewer watchpoints"
	case errno == unix.EBUSY:
		return "another program holds its counter; end that program"
	case errno == unix.ENODATA:
		return "this CPU needs the event mem-loads-aux to lead it; use LOAD_LATENCY, which adds that"
	case errno == unix.ENXIO:
		return "it needs a second register (offcore, front end or load latency), which the hypervisor does not pass on; " +
			"use an event without one, such as L1_MISS or cache-misses"
	case errno == unix.ENOENT || errno == unix.ENODEV:
		return "this machine's counters do not have it; hwprof list shows what they have"
	case errno == unix.EOPNOTSUPP || errno == unix.EINVAL:
		return s.unsupportedCause(errno, a)
	}
	return fmt.Sprintf("%v; hwprof doctor shows what this machine allows", err)
}

func (s *Session) permissionCause(a *event.Attr, at eventTarget) string {
	paranoid := s.cfg.Machine.Paranoid
	needed, what := 2, "measuring your own programs"
	switch {
	case at.pid == -1 || at.flags != 0:
		needed, what = 0, "measuring whole CPUs"
	case a.Kernel || a.FilterLater:
		needed, what = 1, "measuring in the kernel"
	}
	var cause string
	switch {
	case paranoid > needed:
		cause = fmt.Sprintf("kernel.perf_event_paranoid is %d, and %s needs %d or less; "+
			"run sudo sysctl kernel.perf_event_paranoid=%d, or give hwprof CAP_PERFMON", paranoid, what, needed, needed)
	case at.pid > 0 && at.pid != os.Getpid():
		cause = fmt.Sprintf("thread %d belongs to another user, or is setuid; run hwprof as that user or with sudo", at.pid)
	default:
		cause = "the kernel or a security module denies it; give hwprof CAP_PERFMON, or run it with sudo"
	}
	if a.Refused != "" {
		cause += "\n" + a.Refused
	}
	return cause
}

func (s *Session) unsupportedCause(errno unix.Errno, a *event.Attr) string {
	switch {
	case s.cfg.CallGraph == LBR:
		return "LBR call stacks need a hardware event on an Intel CPU from Haswell on, and few virtual machines offer them; use --call-graph fp or dwarf"
	case isSPE(*a):
		return fmt.Sprintf("this SPE refuses its filters (%v); hwprof explain shows what is asked for, and -e arm_spe sets none", errno)
	case a.MinPrecise > 0 && slices.ContainsFunc(s.plan.Events, func(e event.Event) bool { return e.Latency && e.Name == a.Name }):
		return "it needs precise sampling, which the kernel refuses, as it does in most virtual machines; L1_MISS works without it"
	case a.MinPrecise > 0:
		return fmt.Sprintf("the kernel refuses precise level %d, as it does in most virtual machines; leave out :p", a.MinPrecise)
	case (a.Ops == record.OpIBS || a.Ops == record.OpIBSFetch) && !s.cfg.cpuWide():
		return fmt.Sprintf("the kernel refuses it (%v); before Linux 6.2, IBS cannot follow a process, and needs -a or -C", errno)
	case a.Type == unix.PERF_TYPE_BREAKPOINT:
		return "the CPU cannot watch that address in that way; align the address to the length, and use :w or :rw"
	case a.Follows:
		return "its group does not fit on the counters; measure fewer events"
	case errno == unix.EOPNOTSUPP && s.cfg.sampling():
		return "this machine can count it but not sample it; use hwprof stat, or record -e cpu-clock"
	}
	return fmt.Sprintf("the kernel refuses its encoding, modifiers or period (%v); hwprof explain shows what is asked for", errno)
}
