//go:build linux

package symbols

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

const (
	// buildTwo makes app, and other, whose functions have other names at the same addresses.
	buildTwo = "gcc -O2 -g $flags -o app $c; gcc -O2 -g $flags -Dmost=MOST -Dsome=SOME -Dfew=FEW -o other $c"
	// untilHeld waits for hwprof, the parent of the shell, to map app. It gives up after a minute.
	untilHeld = "for i in $(seq 3000); do grep -q /app /proc/$PPID/maps && break; sleep 0.02; done"
)

// recordScript records a shell script in dir.
func recordScript(t *testing.T, dir, script string, env ...string) e2e.Recording {
	t.Helper()
	testenv.Sampling(t)
	cmd := e2e.Command(t, dir, "record", "-e", eachFault, "sh", "-ec", script)
	cmd.Env = append(cmd.Env, env...)
	out := e2e.Finish(t, cmd)
	if out.Status != 0 {
		t.Fatalf("status %d\n%s", out.Status, out.Stderr)
	}
	return e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), out.Stderr)
}

func TestFileChangesDuringTheRun(t *testing.T) {
	for ids, flags := range map[string]string{"build id": "", "no build id": "-Wl,--build-id=none"} {
		build := "flags=" + flags + "; " + buildTwo
		for name, change := range map[string]string{"deleted": "rm app", "replaced": "mv other app"} {
			t.Run(ids+", "+name+" while it runs", func(t *testing.T) {
				script := "mkfifo input; ./app wait <input | { exec 3>input; read done; " + change + "; " + untilHeld + "; }"
				wantKnownLines(t, recordScript(t, buildKnown(t, build), script), knownC, "")
			})
		}
		t.Run(ids+", rebuilt and run again", func(t *testing.T) {
			r := recordScript(t, buildKnown(t, build), "./app; "+untilHeld+"; rm app; cp other app; ./app")
			wantKnownLines(t, r, knownC, "")
			e2e.Near(t, "faults of the second build", r.Sum(t, "page-faults", e2e.Under("MOST")), 601, 2)
		})
		for name, change := range map[string]string{"overwritten": "cat other >app", "truncated": ": >app"} {
			t.Run(ids+", "+name+" in place", func(t *testing.T) {
				r := recordScript(t, buildKnown(t, build), "./app; "+untilHeld+"; sleep 0.02; "+change)
				wantUnnamed(t, r)
				wantOneWarning(t, r, "/app", "has no names")
			})
		}
	}
}

// needNamespace skips the test where unshare cannot make that kind of namespace.
func needNamespace(t *testing.T, flag string) {
	t.Helper()
	testenv.Superuser(t)
	if err := exec.Command(testenv.Tool(t, "unshare"), flag, "true").Run(); err != nil {
		t.Skipf("unshare %s is not allowed here: %v", flag, err)
	}
}

func TestFileInAnotherMountNamespace(t *testing.T) {
	needNamespace(t, "-m")
	// Outside the namespace, the same path leads to the other program.
	dir := buildKnown(t, buildTwo+"; "+splitDebug+"objcopy --add-gnu-debuglink=app.debug app; mkdir box; mv other box/app")
	held := strings.Replace(untilHeld, "/app", "/app.debug", 1)
	r := recordScript(t, dir, "{ "+held+"; } | unshare -m sh -ec 'mount -t tmpfs none box; mv app app.debug box; exec box/app wait'")
	wantKnownLines(t, r, knownC, "")
}

func TestLibraryAtTheAddressesOfAClosedOne(t *testing.T) {
	dir := buildKnown(t, "flags='-shared -fPIC -DMAIN=known'; "+buildTwo)
	r := e2e.Record(t, "-e", eachFault, testenv.Build(t, "symbols/reload.c", "-ldl"), dir+"/app", dir+"/other")
	starts := map[string]uint64{}
	for _, m := range r.Pprof.Mapping {
		starts[filepath.Base(m.File)] = m.Start
	}
	if starts["app"] != starts["other"] {
		t.Fatalf("the libraries were loaded at %#x and %#x", starts["app"], starts["other"])
	}
	wantKnownLines(t, r, knownC, "")
	e2e.Near(t, "faults of the second library", r.Sum(t, "page-faults", e2e.Under("MOST")), 601, 2)
}

func TestSymbolizeSavedProfile(t *testing.T) {
	dir := buildKnown(t, buildTwo+"; mkdir kept wrong; cp app kept/renamed; cp other wrong/app; strip app")
	wantUnnamed(t, recordScript(t, dir, "./app"))
	id := symtest.BuildID(t, dir+"/app")
	testenv.Run(t, exec.Command("install", "-D", dir+"/kept/renamed", dir+"/home/.debug/.build-id/"+id[:2]+"/"+id[2:]+"/elf"))
	if err := os.Rename(dir+"/other", dir+"/app"); err != nil {
		t.Fatal(err)
	}
	symbolized := func(home string, args ...string) e2e.Recording {
		cmd := e2e.Command(t, dir, append([]string{"symbolize", "hwprof.pb.gz", "-o", "named.pb.gz"}, args...)...)
		cmd.Env = append(cmd.Env, "HOME="+filepath.Join(dir, home), "PERF_BUILDID_DIR=")
		return e2e.Open(t, dir+"/named.pb.gz", e2e.Finish(t, cmd).Stderr)
	}

	r := symbolized("nowhere", "--symbols", "wrong")
	wantUnnamed(t, r)
	wantOneWarning(t, r, "/app", "is not the one that ran")
	for _, r := range []e2e.Recording{symbolized("nowhere", "--symbols", "kept"), symbolized("home")} {
		wantKnownLines(t, r, knownC, "")
		if said := warningsAbout(r, "/app"); said != nil {
			t.Errorf("the warning outlived its cause: %s", said)
		}
	}
}

func TestSymbolizeTakesSourceFingerprints(t *testing.T) {
	dir := buildKnown(t, "cp $c app.c; gcc -O2 -g -o app app.c; "+splitDebug+"mkdir kept; mv app.debug kept; touch -d '1 minute ago' app; touch -d '2 minutes ago' app.c")
	recordScript(t, dir, "./app")
	fingerprinted := func() source.Fingerprints {
		out := e2e.Hwprof(t, dir, "symbolize", "hwprof.pb.gz", "-o", "named.pb.gz", "--symbols", "kept")
		return source.ReadFingerprints(e2e.Open(t, dir+"/named.pb.gz", out.Stderr).Profile)
	}
	source := dir + "/app.c"
	if set := fingerprinted(); set.Changed(source, symtest.Read(t, source)) || !set.Changed(source, []byte("edited")) {
		t.Errorf("the fingerprint of app.c is %+v", set[source])
	}
	rebuild := exec.Command("sh", "-ec", "echo 'int more;' >>app.c; gcc -O2 -o app app.c; touch -d tomorrow app")
	rebuild.Dir = dir
	testenv.Run(t, rebuild)
	if file, ok := fingerprinted()[source]; ok {
		t.Errorf("the source of a later build was taken for the recorded one: %+v", file)
	}
}

func TestSymbolizeRefusesANewerFileWithoutBuildID(t *testing.T) {
	dir := buildKnown(t, "flags=-Wl,--build-id=none; "+buildTwo+"; strip app")
	recordScript(t, dir, "./app; mv other app; touch -d tomorrow app")
	out := e2e.Hwprof(t, dir, "symbolize", "hwprof.pb.gz", "-o", "named.pb.gz")
	r := e2e.Open(t, dir+"/named.pb.gz", out.Stderr)
	wantUnnamed(t, r)
	wantOneWarning(t, r, "/app", "no build id was recorded")
}

// The server cannot be told which address to listen on, so it and hwprof share
// a network namespace that has only a loopback interface.
func TestDebuginfod(t *testing.T) {
	testenv.Sampling(t)
	needNamespace(t, "-n")
	for _, tool := range []string{"debuginfod", "debuginfod-find", "ip"} {
		testenv.Tool(t, tool)
	}
	dir := buildKnown(t, "gcc -O2 -g -o app $c; "+splitDebug+"mkdir served; mv app.debug served")
	cmd := exec.Command("unshare", "-n", "sh", "-ec", `
		ip link set lo up
		debuginfod -F -d :memory: -p 8002 served >server.log 2>&1 &
		trap "kill $!; wait" EXIT
		url=http://127.0.0.1:8002
		for i in $(seq 3000); do
			DEBUGINFOD_URLS=$url DEBUGINFOD_CACHE_PATH=$PWD/probe$i debuginfod-find debuginfo ./app && break
			sleep 0.02
		done
		record() { "$0" record -e `+eachFault+` -o $1.pb.gz ./app; }
		record unasked
		DEBUGINFOD_URLS=$url record served
		DEBUGINFOD_URLS= record cached`, testenv.Hwprof(t))
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "DEBUGINFOD_URLS=", "DEBUGINFOD_CACHE_PATH="+t.TempDir())
	testenv.Run(t, cmd)
	wantUnnamed(t, e2e.Open(t, dir+"/unasked.pb.gz", ""))
	wantKnownLines(t, e2e.Open(t, dir+"/served.pb.gz", ""), knownC, "")
	wantKnownLines(t, e2e.Open(t, dir+"/cached.pb.gz", ""), knownC, "")
}

func TestDebuginfodFailures(t *testing.T) {
	dir := buildKnown(t, buildTwo+"; strip app")
	for warning, serve := range map[string]http.HandlerFunc{
		"sent a wrong file": func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, dir+"/other") },
		"answered 503":      func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"no data for 1s":    func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(warning, func(t *testing.T) {
			var requests atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				serve(w, r)
			}))
			defer server.Close()
			timeout := "DEBUGINFOD_TIMEOUT=60"
			if strings.HasPrefix(warning, "no data") {
				timeout = "DEBUGINFOD_TIMEOUT=1"
			}
			r := recordScript(t, dir, "./app", "DEBUGINFOD_CACHE_PATH="+t.TempDir(), "DEBUGINFOD_URLS="+server.URL, timeout)
			wantUnnamed(t, r)
			wantOneWarning(t, r, "/app", warning)
			if n := requests.Load(); n > int64(len(r.Pprof.Mapping)) {
				t.Errorf("%d requests for %d sampled files", n, len(r.Pprof.Mapping))
			}
		})
	}
}
