package run

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hwprof/hwprof/internal/input/perfdata"
	"github.com/hwprof/hwprof/internal/machine/kmod"
	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/sampler/record"
)

// withKernelID gives the running kernel's build ids to a recording that this
// kernel made. perf leaves build ids out of pipes, and out of files made with -z.
func withKernelID(h perfdata.Header, input *os.File, add func(record.Record)) func(record.Record) {
	if !isOfThisBoot(h, input) {
		return add
	}
	notes, _ := os.ReadFile("/sys/kernel/notes")
	return func(r record.Record) {
		if m, ok := r.(*record.Mmap); ok && m.Kernel && m.BuildID == "" {
			if strings.HasPrefix(m.Path, "[kernel.kallsyms]") {
				m.BuildID = elffile.NoteBuildID(notes)
			} else if module := kmod.Name(m.Path); kmod.Start(module) == m.Start { // else it was loaded anew
				m.BuildID = kmod.BuildID(module)
			}
		}
		add(r)
	}
}

func isOfThisBoot(h perfdata.Header, input *os.File) bool {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	uptime, _ := os.ReadFile("/proc/uptime")
	var seconds float64
	if _, err := fmt.Sscan(string(uptime), &seconds); err != nil {
		return false
	}
	info, err := input.Stat()
	return err == nil && time.Since(info.ModTime()).Seconds() < seconds && h.Host == hostName() && h.Release == strings.TrimSpace(string(release))
}
