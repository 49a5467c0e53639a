//go:build linux

package machines

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// guestFunctions leave each recording's profile, messages and status in out/.
const guestFunctions = `
chmod 777 out; cd out
note() { name=$1; shift; "$@" 2>$name.err; echo $? >$name.status; }
rec() { name=$1; shift; note $name ../hwprof record -o $name.pb.gz "$@"; }
user() { name=$1; limits=$2; shift 2; note $name su nobody -c "$limits; exec ../hwprof record -o $name.pb.gz $*"; }
`

// guestScript needs one CPU: with more, the emulator mixes up their counts.
const guestScript = guestFunctions + `
sysctl -qw kernel.perf_cpu_time_max_percent=0 kernel.perf_event_paranoid=2
rec split -e cycles:sa=100003 ../puppet split=30
rec hotshort -e cycles:sa=2000 ../puppet split=10
events=cycles:sa=200003; for i in 1 2 3 4 5 6 7 8 9 10; do events=$events,r8:sa=1000000007:name=copy$i; done
rec multiplexed -e $events ../puppet split=200
rec passes --passes -e $events ../puppet split=10
rec tracepoint -e syscalls:sys_enter_getppid:sa=10 ../puppet pin=0 getppids=5000
rec switching -e cycles:sa=100003 ../puppet naps=500

user ordinary : -e cycles:sa=100003,page-faults:sa=1 ../puppet touch=1000
user kernel : -e cycles:k ../puppet
user allcpus : -a ../puppet
cp ../puppet /tmp/setuid; chmod 4755 /tmp/setuid
user setuid : /tmp/setuid
user setuidchild : -e page-faults env /tmp/setuid
note unwritable su nobody -c '../hwprof record -o /etc/profile.pb.gz ../puppet'
sysctl -qw kernel.perf_event_mlock_kb=8
user shrunk 'ulimit -l 256' --ring-size 4M -e page-faults:sa=10 ../puppet pin=0 touch=1000
user locked 'ulimit -l 0' ../puppet
sysctl -qw kernel.perf_event_paranoid=3
user paranoid : ../puppet
rec interrupted sh -c 'trap "echo got SIGINT >&2; exit" INT; kill -INT $PPID; for i in $(seq 100); do sleep 0.1; done'

mkdir /tmp/small; mount -t tmpfs -o size=64k small /tmp/small
../hwprof record -q -o /tmp/small/hwprof.pb.gz -e page-faults:sa=1 ../puppet touch=100
note full ../hwprof record -o /tmp/small/hwprof.pb.gz -e page-faults:sa=1 sh -c '../puppet touch=200; cat /dev/zero >/tmp/small/filler'
cp /tmp/small/hwprof.pb.gz full.pb.gz; cp /tmp/hwprof-*.pb.gz spare.pb.gz

mount -t cgroup2 none /sys/fs/cgroup; mkdir /sys/fs/cgroup/box; echo +pids >/sys/fs/cgroup/cgroup.subtree_control
rec cgroup --cgroup /box -e page-faults:sa=1 \
	sh -c '../puppet other=500; echo $$ >/sys/fs/cgroup/box/cgroup.procs; exec ../puppet touch=1000'

sysctl -qw kernel.perf_cpu_time_max_percent=25 kernel.perf_event_max_sample_rate=1000
rec throttled -e cycles:sa=20011 ../puppet split=20
rec advised -e $(grep -o 'cycles:sa=[0-9]*' throttled.err | head -n 1) ../puppet split=20
`

// longThrottlingScript takes 30,000 samples, which is slow under emulation, so only one kernel runs it.
const longThrottlingScript = guestFunctions + `
sysctl -qw kernel.perf_cpu_time_max_percent=0
rec calm -e cycles:sa=100003 ../puppet phases=50
rec hot -e cycles:sa=2000 ../puppet phases=50
cd ..
`

const twoCPUScript = guestFunctions + `
rec moving -e cycles:sa=100003 ../puppet hop=20
echo 0 >/sys/devices/system/cpu/cpu0/online
rec offline -e page-faults:sa=1 ../puppet touch=1000
rec offlinecpu -C 0 ../puppet
`

// guestResults is the folder that guestScript fills.
type guestResults string

func (g guestResults) read(t *testing.T, name string) string {
	t.Helper()
	return e2e.ReadText(t, filepath.Join(string(g), name))
}

func (g guestResults) recording(t *testing.T, name string) e2e.Recording {
	t.Helper()
	return e2e.Open(t, filepath.Join(string(g), name+".pb.gz"), g.read(t, name+".err"))
}

func (g guestResults) refused(t *testing.T, name string, says ...string) {
	t.Helper()
	e2e.Contains(t, g.read(t, name+".err"), says...)
	if status := strings.TrimSpace(g.read(t, name+".status")); status != "125" {
		t.Errorf("%s exits with %s", name, status)
	}
}

func TestRecordInTheGuest(t *testing.T) {
	t.Parallel()
	for _, kernel := range []string{"6.12", "6.1"} {
		t.Run(kernel, func(t *testing.T) {
			t.Parallel()
			guest := testenv.NewGuest(t)
			guest.Kernel = kernel
			guest.Build(t, "puppet", "puppet.c")
			g := guestResults(filepath.Join(guest.Dir, "out"))
			if kernel == "6.12" {
				guest.Run(t, longThrottlingScript+guestScript)
				t.Run("long throttling", g.testLongThrottling)
			} else {
				guest.Run(t, guestScript)
			}
			t.Run("counters", g.testCounters)
			t.Run("throttling", g.testThrottling)
			t.Run("privilege", g.testPrivilege)
			t.Run("machine", g.testMachine)
		})
	}
}

func (g guestResults) testCounters(t *testing.T) {
	r := g.recording(t, "split")
	heavy, light := float64(r.Sum(t, "cycles", e2e.In("heavy"))), float64(r.Sum(t, "cycles", e2e.In("light")))
	e2e.Near(t, "heavy's share of the cycles", heavy/(heavy+light), 0.75, 0.01)
	r.AddsUp(t, "cycles")

	// A turn is two instructions: a subtraction and a branch.
	r = g.recording(t, "multiplexed")
	for _, e := range r.Runs[0].Events {
		e2e.Near(t, e.Name+" counted", float64(*e.Counted), 400e6, 0.02*400e6)
		if e.Scale < 1.2 || e.CountKind != "scaled" || !r.Found("multiplexed") {
			t.Errorf("%s is not multiplexed:\n%s", e.Name, r.Summary)
		}
	}
	// The emulator loses the samples of its general counters, so only cycles has an estimate.
	e2e.Near(t, "cycles estimated", float64(r.Event(t, "cycles").Attributed), 400e6, 0.02*400e6)
	r = g.recording(t, "passes")
	for _, run := range r.Runs {
		for _, e := range run.Events {
			e2e.Near(t, e.Name+"'s scale in its pass", e.Scale, 1, 0)
			e2e.Near(t, e.Name+" in its pass", r.Sum(t, e.Name, e2e.Everywhere), 20e6, 0.01*20e6)
		}
	}
	e2e.Near(t, "passes", len(r.Runs), 2, 0)
	e2e.Near(t, "the scale of a thread that often sleeps", g.recording(t, "switching").Event(t, "cycles").Scale, 1, 0)

	r = g.recording(t, "tracepoint")
	e2e.Near(t, "system calls", r.Sum(t, "syscalls:sys_enter_getppid", e2e.Under("syscall")), 5000, 0)
}

func (g guestResults) testPrivilege(t *testing.T) {
	e2e.Near(t, "an ordinary user's faults", g.recording(t, "ordinary").Touched(t, "touch"), 1000, 0)
	g.refused(t, "kernel", "perf_event_paranoid is 2", "perf_event_paranoid=1")
	g.refused(t, "allcpus", "whole CPUs", "perf_event_paranoid=0")
	g.refused(t, "paranoid", "perf_event_paranoid is 3", "perf_event_paranoid=2")
	g.refused(t, "setuid", "setuid")
	g.refused(t, "unwritable", "permission denied")
	if r := g.recording(t, "setuidchild"); !r.Found("setuid") {
		t.Errorf("no word of the setuid child in:\n%s", r.Summary)
	}
	r := g.recording(t, "shrunk")
	e2e.Near(t, "faults in a smaller ring", r.Touched(t, "touch"), 1000, 0)
	e2e.Contains(t, r.Summary, "ulimit -l")
	g.refused(t, "locked", "locked memory", "ulimit -l")
}

func (g guestResults) testMachine(t *testing.T) {
	g.refused(t, "full", "no space left", "saved as /tmp/hwprof-")
	e2e.Near(t, "faults in the old profile", g.recording(t, "full").Touched(t, "touch"), 100, 0)
	e2e.Near(t, "faults in the spare copy", e2e.Open(t, filepath.Join(string(g), "spare.pb.gz"), "").Touched(t, "touch"), 200, 0)

	r := g.recording(t, "cgroup")
	e2e.Near(t, "faults inside the group", r.Touched(t, "touch"), 1000, 0)
	e2e.Near(t, "faults outside it", r.Touched(t, "other"), 0, 0)
	if ran := r.Event(t, "page-faults").Running; ran > 2*uint64(r.Runs[0].Elapsed) {
		t.Errorf("the group's event ran for %d of %d ns", ran, r.Runs[0].Elapsed)
	}
	e2e.Contains(t, g.recording(t, "interrupted").Summary, "got SIGINT")
}

func TestTwoCPUsInTheGuest(t *testing.T) {
	t.Parallel()
	guest := testenv.NewGuest(t)
	guest.CPUs = 2
	guest.Build(t, "puppet", "puppet.c")
	guest.Run(t, twoCPUScript)
	g := guestResults(filepath.Join(guest.Dir, "out"))
	r := g.recording(t, "moving")
	e2e.Near(t, "the CPUs of a thread that moves", r.Runs[0].CPUs, 2, 0)
	e2e.Near(t, "its scale", r.Event(t, "cycles").Scale, 1, 0)
	e2e.Near(t, "faults with CPU 0 offline", g.recording(t, "offline").Touched(t, "touch"), 1000, 0)
	g.refused(t, "offlinecpu", "CPU 0 is offline")
}
