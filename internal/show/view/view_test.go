package view

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/profile"
)

func example() *profile.Profile {
	function := &pprof.Function{ID: 1, Name: "walk_columns", Filename: "/build/walk.c", StartLine: 1}
	location := &pprof.Location{ID: 1, Line: []pprof.Line{{Function: function, Line: 1}}}
	return &profile.Profile{
		Pprof: &pprof.Profile{
			SampleType: []*pprof.ValueType{{Type: "L1_MISS", Unit: "count"}},
			Sample:     []*pprof.Sample{{Value: []int64{2000}, Location: []*pprof.Location{location}}},
			Location:   []*pprof.Location{location}, Function: []*pprof.Function{function},
		},
		Runs: []profile.Run{{ID: "first", Findings: []profile.Finding{{Rule: "skid", Severity: profile.Note, Message: "lines may be late"}}}},
	}
}

// serve returns the address that Serve announces.
func serve(t *testing.T, opts Options) string {
	t.Helper()
	log, logWriter := io.Pipe()
	opts.Log = logWriter
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		err := Serve(ctx, example(), opts)
		logWriter.Close()
		done <- err
	}()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if _, address, ok := strings.Cut(lines.Text(), "http://"); ok {
			go io.Copy(io.Discard, log) //nolint:errcheck // it ends with the pipe
			return address
		}
	}
	t.Fatal("no address was announced")
	return ""
}

// get asks the server at address for a page, under the name host.
func get(t *testing.T, address, host, path string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequest(http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(content)
}

func TestServe(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "walk.c"), []byte("sum += by_columns;\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	moved, err := source.ParseMap([]string{"/build=" + dir})
	if err != nil {
		t.Fatal(err)
	}
	address := serve(t, Options{SourceMap: moved})
	if !strings.HasPrefix(address, "127.0.0.1:") {
		t.Fatalf("it listens on %s", address)
	}
	for path, want := range map[string]string{"/": "walk_columns", "/top": "lines may be late", "/source?f=walk": "by_columns"} {
		if status, body := get(t, address, address, path); status != http.StatusOK || !strings.Contains(body, want) {
			t.Errorf("%s: status %d, and no %q", path, status, want)
		}
	}
	_, download := get(t, address, address, "/download")
	if p, err := profile.Read(strings.NewReader(download)); err != nil || len(p.Runs) != 1 {
		t.Errorf("the download lacks the metadata: %v", err)
	}
	if status, _ := get(t, address, address, "/debug/pprof/"); status != http.StatusNotFound {
		t.Errorf("a page that is not pprof's has status %d", status)
	}
	for host, want := range map[string]int{
		"localhost:8080": http.StatusOK, "LOCALHOST": http.StatusOK, "[::1]:8080": http.StatusOK,
		"other.example": http.StatusForbidden, "localhost.example:80": http.StatusForbidden, "127.0.0.1.example": http.StatusForbidden,
	} {
		if status, _ := get(t, address, host, "/top"); status != want {
			t.Errorf("Host %s: status %d, want %d", host, status, want)
		}
	}
}

func TestPortInUse(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	err = Serve(t.Context(), example(), Options{Port: taken.Addr().(*net.TCPAddr).AddrPort().Port(), Log: io.Discard})
	if err == nil || !strings.Contains(err.Error(), "--port") {
		t.Errorf("error = %v", err)
	}
}
