package doctor

import (
	"fmt"
	"strconv"

	"github.com/hwprof/hwprof/internal/base/text"
)

func (s System) lockedMemory() Check {
	// In KiB for each CPU: a ring for mappings, one for samples, and a control page for each.
	const forUsualRings, forStackCopies = 32 + 512 + 8, 256 + 2048 + 8
	c := Check{Name: "locked memory", Status: OK, Effect: "There is room for the sample rings."}
	limit, known := s.hardLimit("Max locked memory")
	grant, err := strconv.ParseInt(s.read("proc/sys/kernel/perf_event_mlock_kb"), 10, 32)
	switch {
	case limit == unlimited, s.can(capIPCLock), s.Machine.Paranoid < 0:
		c.Found = "no limit for this process"
		return c
	case !known || err != nil:
		c.Status, c.Found, c.Effect = Note, "unknown", "record shrinks its rings until they fit."
		return c
	}
	perCPU := grant + limit>>10/int64(len(s.Machine.CPUs))
	c.Found = fmt.Sprintf("%s KiB for each CPU (perf_event_mlock_kb %d, ulimit -Hl %d)", text.Count(perCPU), grant, limit>>10)
	switch {
	case perCPU >= forStackCopies:
		return c
	case perCPU >= forUsualRings:
		c.Status, c.Effect = Note, "The rings are shrunk to fit, so less of each stack is copied, and deep stacks without frame pointers may be cut."
	default:
		c.Status, c.Effect = Limited, "The rings are shrunk to fit, so samples may be lost at high rates."
	}
	c.Fix = "raise the allowance." + sysctl("perf_event_mlock_kb", forStackCopies)
	return c
}

func (s System) openFiles() Check {
	const (
		events        = 8
		perThread     = events + 2 // on each CPU, with one for mappings and one for the multiplex scale
		rings         = 2
		others        = 32
		enoughThreads = 64
	)
	c := Check{Name: "open files", Status: OK}
	limit, known := s.hardLimit("Max open files")
	if !known {
		c.Status, c.Found, c.Effect = Note, "unknown", "Each event takes a descriptor for each CPU and attached thread."
		return c
	}
	cpus := int64(len(s.Machine.CPUs))
	threads := (limit - others - rings*cpus) / (perThread * cpus)
	c.Found = "up to " + text.Count(limit)
	c.Effect = fmt.Sprintf("With %d events on %s, that is enough to start any program, or to attach to %s.", events, text.Plural(cpus, "CPU"), text.Plural(threads, "thread"))
	switch {
	case threads >= enoughThreads:
		return c
	case threads >= 1:
		c.Status = Note
	default:
		c.Status, c.Effect = Limited, fmt.Sprintf("That is too few to record %d events on %s.", events, text.Plural(cpus, "CPU"))
	}
	c.Fix = fmt.Sprintf("raise this shell's limit.\nsudo prlimit --pid $$ --nofile=%d", others+(rings+perThread*enoughThreads)*cpus)
	return c
}

func (s System) sampleRate() Check {
	const kernelDefault, enough = 100_000, 10_000
	rate := s.Machine.MaxSampleRate
	c := Check{
		Name: "sample-rate cap", Status: OK, Found: text.Count(rate) + " a second",
		Effect: "An event that is sampled faster is throttled, which stops its count too.",
	}
	if !s.exists("proc/sys/kernel/perf_event_max_sample_rate") {
		c.Status, c.Found = Note, "unknown"
	}
	if rate < kernelDefault {
		c.Status = Note
		c.Effect += " The kernel lowers the cap by itself when its interrupts take long."
		c.Fix = "use a larger sa=, or restore the default." + sysctl("perf_event_max_sample_rate", kernelDefault)
	}
	if rate < enough {
		c.Status = Limited
	}
	return c
}
