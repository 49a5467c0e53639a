package doctor

import (
	"slices"
	"strings"
)

// hypervisor names what the kernel runs under, or returns "". Arm has no flag
// for that, so there it depends on what the firmware tells.
func (s System) hypervisor() string {
	firmware := s.read("sys/class/dmi/id/sys_vendor") + " " + s.read("sys/class/dmi/id/product_name") + " " +
		s.read("sys/firmware/devicetree/base/compatible") + " " + s.read("sys/hypervisor/type") + " " + s.release()
	flags := s.field("proc/cpuinfo", "flags")
	if flags != nil && !slices.Contains(flags, "hypervisor") || strings.Contains(firmware, ".metal") {
		return ""
	}
	for _, known := range [][2]string{
		{"microsoft-standard", "WSL 2"}, {"Amazon EC2", "Amazon EC2"}, {"Google Compute Engine", "Google Compute Engine"},
		{"Virtual Machine", "Hyper-V"}, {"VMware", "VMware"}, {"VirtualBox", "VirtualBox"}, {"Parallels", "Parallels"},
		{"Apple Virtualization", "Apple's hypervisor"}, {"xen", "Xen"}, {"KVM", "KVM"}, {"QEMU", "QEMU or KVM"}, {"dummy-virt", "QEMU or KVM"},
	} {
		if strings.Contains(firmware, known[0]) {
			return known[1]
		}
	}
	if flags != nil {
		return "a hypervisor"
	}
	return ""
}

func (s System) virtualMachine() Check {
	c := Check{Name: "virtual machine", Status: OK, Found: "no sign of one", Effect: "The kernel sees the CPU's own counters."}
	under := s.hypervisor()
	if under == "" {
		return c
	}
	c.Status, c.Found = Note, "yes, under "+under
	if s.Machine.HasCounters() {
		c.Effect = "The hypervisor may pass on only some events, and the others then open and count nothing. Each sample costs more than on bare metal."
		c.Fix = "test the events before you trust them.\nhwprof doctor --validate"
	} else {
		c.Effect, c.Fix = "The hypervisor does not pass on the CPU's counters.", virtualPMU(under)
	}
	return c
}

func virtualPMU(hypervisor string) string {
	switch hypervisor {
	case "KVM", "QEMU or KVM":
		return "start the guest with -cpu host,pmu=on (in libvirt, host-passthrough and <pmu state='on'/>)."
	case "VMware":
		return "turn on the virtual machine's virtualized CPU performance counters."
	case "Amazon EC2", "Google Compute Engine":
		return "choose an instance type that offers the PMU, or a bare-metal one."
	}
	return "turn on the hypervisor's virtual PMU, if it has one, or use a bare-metal machine."
}

// containerKind names the container that we run in, or returns "".
func (s System) containerKind() string {
	groups := s.read("proc/self/cgroup")
	switch {
	case strings.Contains(groups, "kubepods"), s.exists("run/secrets/kubernetes.io"):
		return "Kubernetes"
	case s.exists("run/.containerenv"):
		return "Podman"
	case s.exists(".dockerenv"), strings.Contains(groups, "/docker"):
		return "Docker"
	case s.exists(".singularity.d"):
		return "Apptainer"
	case s.exists("run/systemd/container"):
		return s.read("run/systemd/container")
	case s.inUserNamespace():
		return "a user namespace"
	}
	return ""
}

func (s System) container() Check {
	c := Check{Name: "container", Status: OK, Found: "no sign of one", Effect: "The kernel's settings can be changed from here, as root."}
	kind := s.containerKind()
	if kind == "" {
		return c
	}
	c.Status, c.Found = Note, "yes, "+kind
	c.Effect = "The kernel's settings belong to the host, and processes outside the container cannot be named."
	c.Fix = "run any sysctl command on the host, and hwprof too if it is to see other containers."
	if s.inUserNamespace() {
		c.Effect += " Root in here counts as an ordinary user."
	}
	return c
}
