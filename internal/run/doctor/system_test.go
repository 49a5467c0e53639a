package doctor

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/event"
)

const (
	kernel     = "proc/sys/kernel/"
	statusFile = "proc/self/status"
	limitsFile = "proc/self/limits"
	vendorFile = "sys/class/dmi/id/sys_vendor"

	rootStatus     = "CapEff:\t000001ffffffffff\nSeccomp:\t0"
	perfmonStatus  = "CapEff:\t0000004000000000\nSeccomp:\t0"
	filteredStatus = "CapEff:\t00000000a80425fb\nSeccomp:\t2\nSeccomp_filters:\t1"
	guestCPU       = "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 63\nflags\t\t: fpu hypervisor sse"
)

func limits(files, lockedBytes string) string {
	return fmt.Sprintf("Limit                     Soft Limit           Hard Limit           Units\n"+
		"Max open files            8                    %s                files\n"+
		"Max locked memory         0                    %s                bytes", files, lockedBytes)
}

// examine looks at a tree as an ordinary user would see it, but for the files given as pairs.
func examine(t rapid.TB, tree fstest.MapFS, openError error, files ...string) *Report {
	fakemachine.Set(tree, "", statusFile, "CapEff:\t0000000000000000\nSeccomp:\t0", limitsFile, limits("524288", "8388608"),
		"proc/self/uid_map", "         0          0 4294967295")
	fakemachine.Set(tree, "", files...)
	m, err := event.Describe(tree)
	if err != nil {
		t.Fatal(err)
	}
	return System{Machine: m, Root: tree, OpenError: openError}.Examine()
}

func TestChecks(t *testing.T) {
	intel, none, arm, hybrid := fakemachine.HaswellX, fakemachine.NoPMU, fakemachine.Arm64, fakemachine.AlderLake
	zen := func() fstest.MapFS { return fakemachine.Zen4(false) }
	newZen := func() fstest.MapFS { return fakemachine.Zen4(true) }
	const paranoid = kernel + "perf_event_paranoid"
	for _, c := range []struct {
		check   string
		machine func() fstest.MapFS
		files   []string
		refusal error
		status  Status
		says    string
	}{
		{"perf events", intel, nil, nil, OK, "open"},
		{"perf events", intel, nil, syscall.ENOSYS, Blocked, "CONFIG_PERF_EVENTS"},
		{"perf events", intel, nil, syscall.EACCES, Blocked, "security module"},
		{"perf events", intel, []string{paranoid, "4"}, syscall.EACCES, Blocked, "see the paranoid level"},
		{"perf events", intel, []string{statusFile, filteredStatus}, syscall.EPERM, Blocked, "see seccomp"},

		{"PMU", intel, nil, nil, OK, "cpu"},
		{"PMU", arm, nil, nil, OK, "armv8_pmuv3_0"},
		{"PMU", hybrid, nil, nil, Note, "cpu_atom, cpu_core"},
		{"PMU", none, nil, nil, Limited, "dmesg"},
		{"PMU", none, []string{"proc/cpuinfo", guestCPU}, nil, Limited, "see virtual machine"},
		{"PMU", intel, []string{"proc/cpuinfo", "vendor_id\t: GenuineIntel\ncpu family\t: 99\nmodel\t\t: 1"}, nil, Limited, "--events"},

		{"virtual machine", intel, nil, nil, OK, "no sign"},
		{"virtual machine", intel, []string{"proc/cpuinfo", guestCPU}, nil, Note, "--validate"},
		{"virtual machine", none, []string{"proc/cpuinfo", guestCPU, vendorFile, "QEMU"}, nil, Note, "pmu=on"},
		{"virtual machine", none, []string{"proc/cpuinfo", guestCPU, kernel + "osrelease", "6.6.87.2-microsoft-standard-WSL2"}, nil, Note, "WSL 2"},
		{"virtual machine", intel, []string{"proc/cpuinfo", "flags\t\t: fpu sse", vendorFile, "Amazon EC2"}, nil, OK, "no sign"},
		{"virtual machine", arm, []string{vendorFile, "Amazon EC2"}, nil, Note, "Amazon EC2"},
		{"virtual machine", arm, []string{vendorFile, "Amazon EC2", "sys/class/dmi/id/product_name", "c7g.metal"}, nil, OK, "no sign"},

		{"container", intel, nil, nil, OK, "no sign"},
		{"container", intel, []string{".dockerenv", ""}, nil, Note, "Docker"},
		{"container", intel, []string{".dockerenv", "", "proc/self/cgroup", "0::/kubepods/pod1"}, nil, Note, "Kubernetes"},
		{"container", intel, []string{"run/.containerenv", "", "proc/self/uid_map", "0 1000 1"}, nil, Note, "ordinary user"},

		{"paranoid level", intel, nil, nil, Limited, "perf_event_paranoid=1"},
		{"paranoid level", intel, []string{paranoid, "1"}, nil, Limited, "perf_event_paranoid=0"},
		{"paranoid level", intel, []string{paranoid, "-1"}, nil, OK, "whole CPUs may"},
		{"paranoid level", intel, []string{paranoid, "3"}, syscall.EACCES, Blocked, "perf_event_paranoid=2"},
		{"paranoid level", intel, []string{paranoid, "3"}, nil, Limited, "user space only"}, // an unpatched kernel
		{"paranoid level", intel, []string{statusFile, perfmonStatus}, nil, OK, "lifted"},
		{"paranoid level", intel, []string{statusFile, rootStatus, "proc/self/uid_map", "0 1000 1"}, nil, Limited, "user space only"},

		{"seccomp", intel, nil, nil, OK, "no filter"},
		{"seccomp", intel, []string{statusFile, filteredStatus}, nil, OK, "lets perf_event_open through"},
		{"seccomp", intel, []string{statusFile, filteredStatus}, syscall.EPERM, Blocked, "--cap-add PERFMON"},
		{"seccomp", intel, []string{statusFile, filteredStatus, paranoid, "3"}, syscall.EACCES, OK, "a filter is on"},

		{"NMI watchdog", intel, nil, nil, Note, "nmi_watchdog=0"},
		{"NMI watchdog", arm, nil, nil, OK, "off"},
		{"NMI watchdog", none, []string{kernel + "nmi_watchdog", "1"}, nil, OK, "on"},
		{"SMT", intel, nil, nil, Note, "smt/control"},
		{"SMT", arm, nil, nil, OK, "off"},

		// Each of the four CPUs has 516 KiB and a quarter of the limit.
		{"locked memory", intel, nil, nil, OK, "2,564 KiB"},
		{"locked memory", intel, []string{limitsFile, limits("99", "2097152")}, nil, Note, "1,028 KiB"},
		{"locked memory", intel, []string{limitsFile, limits("99", "65536")}, nil, Limited, "532 KiB"},
		{"locked memory", intel, []string{limitsFile, limits("99", "65536"), statusFile, rootStatus}, nil, OK, "no limit"},
		{"locked memory", intel, []string{limitsFile, limits("99", "unlimited")}, nil, OK, "no limit"},
		{"locked memory", intel, []string{limitsFile, ""}, nil, Note, "unknown"},

		// A thread takes 10 descriptors on each CPU.
		{"open files", intel, nil, nil, OK, "13,106 threads"},
		{"open files", intel, []string{limitsFile, limits("1024", "0")}, nil, Note, "24 threads"},
		{"open files", intel, []string{limitsFile, limits("1024", "0"), "sys/devices/system/cpu/online", "0-127"}, nil, Limited, "too few to record 8 events on 128 CPUs"},

		{"sample-rate cap", intel, nil, nil, OK, "100,000"},
		{"sample-rate cap", intel, []string{kernel + "perf_event_max_sample_rate", "25000"}, nil, Note, "max_sample_rate=100000"},
		{"sample-rate cap", intel, []string{kernel + "perf_event_max_sample_rate", "750"}, nil, Limited, "750 a second"},

		{"precise sampling", intel, nil, nil, OK, "PEBS, up to level 3"},
		{"precise sampling", hybrid, nil, nil, OK, "PEBS"},
		{"precise sampling", intel, []string{devices + "cpu/caps/max_precise", "1"}, nil, Limited, "instruction after"},
		{"precise sampling", intel, []string{devices + "cpu/caps/max_precise", "0", "proc/cpuinfo", guestCPU}, nil, Limited, "few hypervisors"},
		{"precise sampling", zen, nil, nil, Limited, "Linux 6.14"},
		{"precise sampling", zen, []string{paranoid, "1"}, nil, OK, "IBS"},
		{"precise sampling", zen, []string{paranoid, "1", kernel + "osrelease", "5.15.0-91-generic"}, nil, Limited, "cannot follow a process"},
		{"precise sampling", newZen, nil, nil, OK, "IBS"},
		{"precise sampling", arm, nil, nil, Limited, "SPE"},
		{"precise sampling", fakemachine.NeoverseWithSPE, nil, nil, OK, "SPE"},
		{"precise sampling", none, nil, nil, Limited, "see PMU"},
	} {
		report := examine(t, c.machine(), c.refusal, c.files...)
		got := report.Checks[slices.IndexFunc(report.Checks, func(check Check) bool { return check.Name == c.check })]
		if got.Status != c.status || !strings.Contains(got.Found+"\n"+got.Effect+"\n"+got.Fix, c.says) {
			t.Errorf("with %q and %v: got %+v, want %s and %q", c.files, c.refusal, got, c.status, c.says)
		}
		if (got.Status == Limited || got.Status == Blocked) && got.Fix == "" {
			t.Errorf("%+v has no fix", got)
		}
		if report.Failed() != (c.refusal != nil) {
			t.Errorf("with %q and %v: failed is %v", c.files, c.refusal, report.Failed())
		}
	}
}

func TestAnyFilesGiveAReportOfPlainText(t *testing.T) {
	paths := []string{
		statusFile, limitsFile, vendorFile, "proc/cpuinfo", "proc/self/uid_map", "run/systemd/container", devices + "cpu/caps/max_precise",
		kernel + "osrelease", kernel + "perf_event_mlock_kb", kernel + "perf_event_paranoid", kernel + "perf_event_max_sample_rate",
	}
	content := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"", "\x1b[2J", "-1", "0", "99999999999999999999", "Max open files", "CapEff:", limits("unlimited", "-5"), "vendor_id: \x1b[2J",
	}))
	property.Check(t, func(t *rapid.T) {
		var files []string
		for _, path := range paths {
			if rapid.Bool().Draw(t, "changed") {
				files = append(files, path, content.Draw(t, path))
			}
		}
		report := examine(t, fakemachine.HaswellX(), nil, files...)
		var out strings.Builder
		if err := report.Write(&out); err != nil || strings.Contains(out.String(), "\x1b") {
			t.Fatalf("%v in %q", err, &out)
		}
		for _, c := range report.Checks {
			if c.Found == "" || c.Effect == "" {
				t.Fatalf("%+v", c)
			}
		}
	})
}
