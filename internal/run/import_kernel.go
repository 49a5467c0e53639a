package run

import (
	"os"
	"strings"
	"time"

	"github.com/hwprof/hwprof/internal/input/perfdata"
	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/sampler/record"
)

// withKernelID gives the build ids of the running kernel, its modules and its vDSO to a recording that this kernel
// made. perf leaves build ids out of pipes and of files made with -z, and with --buildid-mmap the vDSO has none.
func withKernelID(h perfdata.Header, input *os.File, add func(record.Record)) func(record.Record) {
	kernel := procfs.RunningKernel()
	kernelID, vdsoID := elffile.NoteBuildID(kernel.Notes()), symfile.RunningVDSOID()
	sameBoot := isOfThisBoot(kernel, h, input)
	sameBuild := sameBoot
	return func(r record.Record) {
		m, isMmap := r.(*record.Mmap)
		switch {
		case !isMmap:
		case m.Kernel && strings.HasPrefix(m.Path, "[kernel.kallsyms]"):
			if m.BuildID != "" {
				sameBuild = locate.SameID(m.BuildID, kernelID)
			} else if sameBoot {
				m.BuildID = kernelID
			}
		case m.BuildID != "":
		case m.Kernel && sameBoot:
			module := procfs.ModuleName(m.Path)
			if kernel.ModuleStart(module) == m.Start { // else it was loaded anew
				m.BuildID = elffile.NoteBuildID(kernel.ModuleNotes(module))
			}
		case m.Path == "[vdso]" && sameBuild && m.Start >= 1<<32: // a 32-bit process has another vDSO
			m.BuildID = vdsoID
		}
		add(r)
	}
}

func isOfThisBoot(kernel procfs.Kernel, h perfdata.Header, input *os.File) bool {
	info, err := input.Stat()
	return err == nil && time.Since(info.ModTime()) < kernel.Uptime() && h.Host == hostName() && h.Release == kernel.Release()
}
