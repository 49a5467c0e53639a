package perfdata

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/sampler/event"
)

// A name is one of perf's event names without what only steers sampling.
type name struct {
	base  string // such as "cycles" or "cpu/event=0xd1,umask=0x8/"
	scope string // the privilege letters that were given, such as "u"
}

func (n name) String() string {
	if n.scope == "" {
		return n.base
	}
	return n.base + ":" + n.scope
}

// isCode reports whether the name is a raw code, such as r8d1 or cpu/event=0xd1/.
func (n name) isCode() bool {
	hex, isRaw := strings.CutPrefix(n.base, "r")
	_, err := strconv.ParseUint(hex, 16, 64)
	return isRaw && err == nil || strings.Contains(n.base, "=")
}

// onPMU narrows the name to one type of core.
func (n name) onPMU(pmu string) name {
	return name{pmu + "/" + strings.TrimSuffix(strings.TrimPrefix(n.base, "cpu/"), "/") + "/", n.scope}
}

// parseName names an event as profiles do: the PMUs of Intel's core types are
// left out, so that their samples can be summed.
func parseName(perfName string) name {
	n := eventname.Parse(perfName)
	switch {
	case n.PMU != "" && !isCorePMU(n.PMU):
		return name{n.OnPMU(n.PMU), n.Levels()}
	case n.PMU != "" && len(n.Terms) > 0:
		return name{n.OnPMU("cpu"), n.Levels()}
	}
	return name{n.Base(), n.Levels()}
}

func isCorePMU(pmu string) bool { return pmu == "cpu" || coreType(pmu) != "" }

// coreType returns "core" or "atom" for the PMUs of a hybrid Intel CPU.
func coreType(pmu string) string {
	switch pmu {
	case "cpu_core", "cpu_atom", "cpu_lowpower":
		return strings.TrimPrefix(pmu, "cpu_")
	}
	return ""
}

// nameFromAttr names an event whose name the file lacks.
func nameFromAttr(a *attr, pmu string) name {
	var n name
	switch a.flags & (bitExcludeUser | bitExcludeKernel) {
	case bitExcludeKernel:
		n.scope = "u"
	case bitExcludeUser:
		n.scope = "k"
	}
	n.base = event.GenericName(a.kind, a.config)
	switch {
	case n.base != "":
	case a.kind == pmuBreakpoint:
		n.base = fmt.Sprintf("mem:%#x", a.config1)
	case a.kind == pmuTracepoint:
		n.base = fmt.Sprintf("tracepoint-%d", a.config)
	case a.kind == pmuRaw || isCorePMU(pmu):
		n.base = fmt.Sprintf("r%x", a.config)
	case pmu != "":
		n.base = fmt.Sprintf("%s/config=%#x/", pmu, a.config)
	default:
		n.base = fmt.Sprintf("type%d/config=%#x/", a.kind, a.config)
	}
	return n
}
