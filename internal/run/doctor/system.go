package doctor

import (
	"io/fs"
	"math"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/sampler/event"
)

// A System is the machine under examination.
type System struct {
	Machine *event.Machine
	Root    fs.FS // holds proc and sys
	// OpenError is what the kernel answers when asked for an event that needs the least privilege.
	OpenError error
}

// Examine makes every check.
func (s System) Examine() *Report {
	return &Report{
		CPU: s.Machine.CPU, CPUName: s.Machine.Name, Kernel: s.release(),
		Checks: []Check{
			s.perfEvents(), s.counters(), s.virtualMachine(), s.container(), s.paranoid(), s.seccomp(),
			s.watchdog(), s.smt(), s.lockedMemory(), s.openFiles(), s.sampleRate(), s.precision(),
		},
	}
}

const devices = "sys/bus/event_source/devices/"

// read returns "" for a file that is missing or unreadable.
func (s System) read(path string) string {
	content, _ := fs.ReadFile(s.Root, path)
	return strings.TrimSpace(string(content))
}

func (s System) exists(path string) bool {
	_, err := fs.Stat(s.Root, path)
	return err == nil
}

// field returns the words after label, on the first line of a file that starts with it.
func (s System) field(path, label string) []string {
	for line := range strings.Lines(s.read(path)) {
		if rest, ok := strings.CutPrefix(line, label); ok {
			return strings.Fields(rest)
		}
	}
	return nil
}

func (s System) status(label string) string {
	return strings.Join(s.field("proc/self/status", label+":"), " ")
}

func (s System) release() string { return s.read("proc/sys/kernel/osrelease") }

// The numbers of capabilities.
const (
	capIPCLock  = 14
	capSysAdmin = 21
	capPerfmon  = 38
)

// can reports whether we hold a capability in the eyes of perf_event, which
// ignores those of a user namespace.
func (s System) can(capability int) bool {
	held, _ := strconv.ParseUint(s.status("CapEff"), 16, 64)
	return held>>capability&1 == 1 && !s.inUserNamespace()
}

func (s System) inUserNamespace() bool {
	const identity = "0 0 4294967295"
	ids := strings.Join(strings.Fields(s.read("proc/self/uid_map")), " ")
	return s.exists("proc/self/uid_map") && ids != identity
}

// allows reports whether we may do what needs a paranoid level of at most level.
func (s System) allows(level int) bool {
	return s.Machine.Paranoid <= level || s.can(capPerfmon) || s.can(capSysAdmin)
}

const unlimited = math.MaxInt64

// hardLimit returns the limit up to which hwprof raises its own.
func (s System) hardLimit(label string) (limit int64, known bool) {
	words := s.field("proc/self/limits", label)
	if len(words) < 2 {
		return 0, false
	}
	if words[1] == "unlimited" {
		return unlimited, true
	}
	limit, err := strconv.ParseInt(words[1], 10, 64)
	return limit, err == nil
}
