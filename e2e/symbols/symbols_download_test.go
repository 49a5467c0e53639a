//go:build linux

package symbols

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestInterruptedDownloadSavesTheProfile(t *testing.T) {
	testenv.Sampling(t)
	dir := buildKnown(t, "gcc -O2 -o app $c")
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer hung.Close()
	for _, args := range [][]string{
		{"record", "-e", eachFault, "-o", "first.pb.gz", "./app"},
		{"symbolize", "first.pb.gz", "-o", "second.pb.gz"},
	} {
		cmd := e2e.Command(t, dir, args...)
		cmd.Env = append(cmd.Env, "DEBUGINFOD_URLS="+hung.URL, "DEBUGINFOD_TIMEOUT=0", "DEBUGINFOD_CACHE_PATH="+t.TempDir())
		stderr, _ := cmd.StderrPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		var said string
		for lines := bufio.NewScanner(stderr); lines.Scan(); said += lines.Text() + "\n" {
			if said == "" {
				_ = cmd.Process.Signal(os.Interrupt)
			}
		}
		if err := cmd.Wait(); err != nil {
			t.Errorf("%s: %v\n%s", args[0], err, said)
		}
		e2e.Contains(t, strings.Join(strings.Fields(said), " "), "with debuginfod: waiting for "+hung.Listener.Addr().String(), "download was interrupted")
	}
	wantKnownNames(t, e2e.Open(t, dir+"/first.pb.gz", ""))
	wantKnownNames(t, e2e.Open(t, dir+"/second.pb.gz", ""))
}

func TestServerThatWasDownIsAskedAgain(t *testing.T) {
	dir := buildKnown(t, "gcc -O2 -g -o app $c; "+splitDebug)
	id := symtest.BuildID(t, dir+"/app")
	var asked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.Contains(r.URL.Path, id):
			http.NotFound(w, r)
		case asked.Swap(true):
			http.ServeFile(w, r, dir+"/app.debug")
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
			_ = os.WriteFile(filepath.Join(dir, "refused"), nil, 0o600)
		}
	}))
	defer server.Close()
	const script = "./app; for i in $(seq 600); do [ -e refused ] && break; sleep 0.1; done; sleep 2"
	wantKnownLines(t, recordScript(t, dir, script, "DEBUGINFOD_URLS="+server.URL, "DEBUGINFOD_CACHE_PATH="+t.TempDir()), knownC, "")
}
