package view

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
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

// serve returns the address that Serve announces, with its token.
func serve(t *testing.T, p *profile.Profile, opts Options) string {
	t.Helper()
	log, logWriter := io.Pipe()
	opts.Log = logWriter
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		err := Serve(ctx, p, opts)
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
			return strings.TrimSuffix(address, "/")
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
	address := serve(t, example(), Options{SourceMap: moved})
	if !strings.HasPrefix(address, "127.0.0.1:") {
		t.Fatalf("it listens on %s", address)
	}
	for path, want := range map[string]string{"/": "walk_columns", "/top": "lines may be late", "/source?f=walk": "by_columns"} {
		if status, body := get(t, address, "localhost", path); status != http.StatusOK || !strings.Contains(body, want) {
			t.Errorf("%s: status %d, and no %q", path, status, want)
		}
	}
	host, token, _ := strings.Cut(address, "/")
	for _, path := range []string{"/", "/top", "/download", "/source", "/" + token[1:] + "/top", "/x/" + token + "/top"} {
		if status, body := get(t, host, "localhost", path); status != http.StatusForbidden || strings.Contains(body, token) {
			t.Errorf("%s without the token: status %d", path, status)
		}
	}
	if status, _ := get(t, address, "localhost", ""); status != http.StatusOK || len(token) < 22 {
		t.Errorf("the token %q without its last slash: status %d", token, status)
	}
	_, download := get(t, address, "localhost", "/download")
	if p, err := profile.Read(strings.NewReader(download)); err != nil || len(p.Runs) != 1 {
		t.Errorf("the download lacks the metadata: %v", err)
	}
	if status, _ := get(t, address, "localhost", "/debug/pprof/"); status != http.StatusNotFound {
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

// pprof looks for a relative path in every folder above the current one.
func TestSourcePageShowsNoOtherFile(t *testing.T) {
	dir := t.TempDir()
	key := filepath.Join(dir, "key")
	if err := errors.Join(os.WriteFile(key, []byte("PRIVATE\n"), 0o600), os.Mkdir(filepath.Join(dir, "work"), 0o700)); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Join(dir, "work"))
	for _, path := range []string{key, "key", "../key", "/proc/self/cwd/../key"} {
		p := example()
		p.Pprof.Function[0].Filename = path
		status, body := get(t, serve(t, p, Options{}), "localhost", "/source?f=walk")
		if status != http.StatusOK || strings.Contains(body, "PRIVATE") || !strings.Contains(body, "--source-map") {
			t.Errorf("%s: status %d, with the key or without the reason", path, status)
		}
	}
}

func TestBrowserIsNotGivenTheToken(t *testing.T) {
	shell, home := testenv.Tool(t, "sh"), t.TempDir()
	script := filepath.Join(home, "browser")
	if err := os.WriteFile(script, []byte(`{ echo "$@"; ls -l "$1"; cat "$1"; } >"$HOME/part"; mv "$HOME/part" "$HOME/seen"`), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("BROWSER", shell+" "+script)
	address := serve(t, example(), Options{Browser: true})
	var seen []byte
	for range 600 {
		if seen, _ = os.ReadFile(filepath.Join(home, "seen")); seen != nil {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	arguments, file, _ := strings.Cut(string(seen), "\n")
	if strings.Contains(arguments, address) || !strings.HasPrefix(file, "-rw-------") || !strings.Contains(file, "url=http://"+address) {
		t.Errorf("the browser saw %q", seen)
	}
}
