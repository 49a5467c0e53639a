package event

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
)

// tracingDir returns tracefs's folder of events.
func (m *Machine) tracingDir() (string, error) {
	if m.root == nil {
		return "", errors.New("each kernel numbers its own tracepoints; plan this on the machine itself, without --cpu")
	}
	for _, dir := range []string{"sys/kernel/tracing/events", "sys/kernel/debug/tracing/events"} {
		_, err := fs.Stat(m.root, dir)
		switch {
		case err == nil:
			return dir, nil
		case errors.Is(err, fs.ErrPermission) && !strings.Contains(dir, "debug"):
			return "", errTracingClosed
		}
	}
	return "", errors.New("tracepoints need tracefs, which is not mounted; as root: mount -t tracefs nodev /sys/kernel/tracing")
}

var errTracingClosed = errors.New("you may not read the tracepoints in /sys/kernel/tracing; run as root, or as root: mount -o remount,mode=750,gid=YOUR_GROUP /sys/kernel/tracing")

func (m *Machine) tracepointNames() []string {
	dir, err := m.tracingDir()
	if err != nil {
		return nil
	}
	var names []string
	for _, system := range dirNames(m.root, dir) {
		for _, name := range dirNames(m.root, dir, system) {
			if name != "enable" && name != "filter" {
				names = append(names, system+":"+name)
			}
		}
	}
	return names
}

// tracepoint resolves SYSTEM:NAME.
func (m *Machine) tracepoint(name string, use purpose) (resolution, error) {
	dir, err := m.tracingDir()
	if err != nil && use == naming {
		return resolvedTracepoint(strings.ToLower(name), 0), nil // counts from elsewhere can still be named
	}
	if err != nil {
		return resolution{}, err
	}
	system, event, _ := strings.Cut(name, ":")
	system, _ = findFold(dirNames(m.root, dir), system)
	if event, ok := findFold(dirNames(m.root, dir, system), event); ok && system != "" {
		content, err := fs.ReadFile(m.root, dir+"/"+system+"/"+event+"/id")
		if errors.Is(err, fs.ErrPermission) {
			return resolution{}, errTracingClosed
		}
		if id, err := strconv.ParseUint(strings.TrimSpace(string(content)), 10, 64); err == nil {
			return resolvedTracepoint(system+":"+event, id), nil
		}
	}
	return resolution{}, unknownName("unknown tracepoint", text.Nearest(name, m.tracepointNames()))
}

func resolvedTracepoint(name string, id uint64) resolution {
	attr := Attr{Event: name, PMU: "tracepoint", Type: typeTracepoint, Config: id}
	return resolution{name: name, about: "times that the kernel passed this tracepoint", drafts: []draftAttr{{Attr: attr, sav: trapSAV, inKernel: true}}}
}
