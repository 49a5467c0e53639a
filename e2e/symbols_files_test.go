//go:build linux

package e2e

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/symtest"
	"github.com/hwprof/hwprof/internal/testenv"
)

const (
	// buildTwo makes app, and other, whose functions have other names at the same addresses.
	buildTwo = "gcc -O2 -g $flags -o app $c; gcc -O2 -g $flags -Dmost=MOST -Dsome=SOME -Dfew=FEW -o other $c"
	// untilHeld waits for hwprof, the parent of the shell, to map app. It gives up after a minute.
	untilHeld = "for i in $(seq 3000); do grep -q /app /proc/$PPID/maps && break; sleep 0.02; done"
)

// recordScript records a shell script in dir.
func recordScript(t *testing.T, dir, script string, env ...string) recording {
	t.Helper()
	testenv.Sampling(t)
	cmd := command(t, dir, "record", "-e", eachFault, "sh", "-ec", script)
	cmd.Env = append(cmd.Env, env...)
	out := finish(t, cmd)
	if out.status != 0 {
		t.Fatalf("status %d\n%s", out.status, out.stderr)
	}
	return open(t, filepath.Join(dir, "hwprof.pb.gz"), out.stderr)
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
			near(t, "faults of the second build", r.sum(t, "page-faults", under("MOST")), 601, 2)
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

func TestFileInAnotherMountNamespace(t *testing.T) {
	testenv.Superuser(t)
	if err := exec.Command(testenv.Tool(t, "unshare"), "-m", "true").Run(); err != nil {
		t.Skip("mount namespaces are not allowed here:", err)
	}
	// Outside the namespace, the same path leads to the other program.
	dir := buildKnown(t, buildTwo+"; "+splitDebug+"objcopy --add-gnu-debuglink=app.debug app; mkdir box; mv other box/app")
	held := strings.Replace(untilHeld, "/app", "/app.debug", 1)
	r := recordScript(t, dir, "{ "+held+"; } | unshare -m sh -ec 'mount -t tmpfs none box; mv app app.debug box; exec box/app wait'")
	wantKnownLines(t, r, knownC, "")
}

func TestLibraryAtTheAddressesOfAClosedOne(t *testing.T) {
	dir := buildKnown(t, "flags='-shared -fPIC -DMAIN=known'; "+buildTwo)
	r := record(t, "-e", eachFault, testenv.Build(t, "symbols/reload.c", "-ldl"), dir+"/app", dir+"/other")
	starts := map[string]uint64{}
	for _, m := range r.Pprof.Mapping {
		starts[filepath.Base(m.File)] = m.Start
	}
	if starts["app"] != starts["other"] {
		t.Fatalf("the libraries were loaded at %#x and %#x", starts["app"], starts["other"])
	}
	wantKnownLines(t, r, knownC, "")
	near(t, "faults of the second library", r.sum(t, "page-faults", under("MOST")), 601, 2)
}

func TestSymbolizeSavedProfile(t *testing.T) {
	dir := buildKnown(t, buildTwo+"; mkdir kept wrong; cp app kept/renamed; cp other wrong/app; strip app")
	wantUnnamed(t, recordScript(t, dir, "./app"))
	id := symtest.BuildID(t, dir+"/app")
	testenv.Run(t, exec.Command("install", "-D", dir+"/kept/renamed", dir+"/home/.debug/.build-id/"+id[:2]+"/"+id[2:]+"/elf"))
	if err := os.Rename(dir+"/other", dir+"/app"); err != nil {
		t.Fatal(err)
	}
	symbolized := func(home string, args ...string) recording {
		cmd := command(t, dir, append([]string{"symbolize", "hwprof.pb.gz", "-o", "named.pb.gz"}, args...)...)
		cmd.Env = append(cmd.Env, "HOME="+filepath.Join(dir, home), "PERF_BUILDID_DIR=")
		return open(t, dir+"/named.pb.gz", finish(t, cmd).stderr)
	}

	r := symbolized("nowhere", "--symbols", "wrong")
	wantUnnamed(t, r)
	wantOneWarning(t, r, "/app", "is not the one that ran")
	for _, r := range []recording{symbolized("nowhere", "--symbols", "kept"), symbolized("home")} {
		wantKnownLines(t, r, knownC, "")
		if said := warningsAbout(r, "/app"); said != nil {
			t.Errorf("the warning outlived its cause: %s", said)
		}
	}
}

func TestSymbolizeRefusesANewerFileWithoutBuildID(t *testing.T) {
	dir := buildKnown(t, "flags=-Wl,--build-id=none; "+buildTwo+"; strip app")
	recordScript(t, dir, "./app; mv other app; touch -d tomorrow app")
	out := hwprof(t, dir, "symbolize", "hwprof.pb.gz", "-o", "named.pb.gz")
	r := open(t, dir+"/named.pb.gz", out.stderr)
	wantUnnamed(t, r)
	wantOneWarning(t, r, "/app", "no build id was recorded")
}

// startDebuginfod serves the files in dir with elfutils' server, and waits until
// it has the build id. That server cannot be told which address to listen on.
func startDebuginfod(t *testing.T, dir, id string) (url string) {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(free.Addr().String())
	_ = free.Close()
	server := exec.CommandContext(t.Context(), testenv.Tool(t, "debuginfod"), "-F", "-d", ":memory:", "-p", port, dir)
	server.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	url = "http://127.0.0.1:" + port
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if response, err := http.Get(url + "/buildid/" + id + "/debuginfo"); err == nil {
			if _ = response.Body.Close(); response.StatusCode == http.StatusOK {
				return url
			}
		}
	}
	t.Fatal("debuginfod did not find the file")
	return ""
}

func TestDebuginfod(t *testing.T) {
	dir := buildKnown(t, buildTwo+"; "+splitDebug+"mkdir served; mv app.debug served")
	url, cache := startDebuginfod(t, dir+"/served", symtest.BuildID(t, dir+"/app")), "DEBUGINFOD_CACHE_PATH="+t.TempDir()
	wantUnnamed(t, recordScript(t, dir, "./app", cache))
	wantKnownLines(t, recordScript(t, dir, "./app", cache, "DEBUGINFOD_URLS="+url), knownC, "")
	wantKnownLines(t, recordScript(t, dir, "./app", cache), knownC, "") // from the cache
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
