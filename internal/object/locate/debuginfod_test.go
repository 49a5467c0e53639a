//go:build linux

package locate

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const servedID = "abcdef12"

func servedFile(t *testing.T) []byte {
	return symtest.Read(t, testenv.BuildOnce(t, "symbols/known.c", "-Wl,--build-id=0x"+servedID))
}

// A testServer listens on loopback, and counts its requests.
type testServer struct {
	*httptest.Server
	requests atomic.Int64
}

func serve(t *testing.T, handle http.HandlerFunc) *testServer {
	s := &testServer{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if r.URL.Path != "/buildid/"+servedID+"/debuginfo" {
			t.Errorf("a request for %s", r.URL.Path)
		}
		handle(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func sending(content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }
}

func hanging(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// configure gives the test an empty cache, and only the given DEBUGINFOD_* variables. It returns the cached file's path.
func configure(t *testing.T, settings ...string) string {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "DEBUGINFOD_") {
			t.Setenv(name, "")
		}
	}
	cache := t.TempDir()
	for _, setting := range append(settings, "CACHE_PATH="+cache) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv("DEBUGINFOD_"+name, value)
	}
	return filepath.Join(cache, servedID, "debuginfo")
}

func downloadOnce() (found bool, err error) {
	store := NewStore(nil)
	defer store.Close()
	image, err := store.Download("app", servedID, DebugFile)
	return image != nil, err
}

func write(t *testing.T, path string, content []byte) string {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// signed returns a handler that signs file, as the kernel's IMA does, and sends content; and the folder of its certificate.
func signed(t *testing.T, file, content []byte) (http.HandlerFunc, string) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	digest := sha256.Sum256(file)
	signature, _ := ecdsa.SignASN1(rand.Reader, key, digest[:])
	header := append([]byte{3, 2, 4, 0, 0, 0, 0, 0, byte(len(signature))}, signature...)
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-DEBUGINFOD-IMASIGNATURE", hex.EncodeToString(header))
		_, _ = w.Write(content)
	}, filepath.Dir(write(t, filepath.Join(t.TempDir(), "key.der"), certificate))
}

func TestSettings(t *testing.T) {
	file, dir := servedFile(t), t.TempDir()
	write(t, filepath.Join(dir, "buildid", servedID, "debuginfo"), file)
	good, hung, missing, wrong := serve(t, sending(file)).URL, serve(t, hanging).URL, serve(t, http.NotFound).URL, serve(t, sending([]byte("no"))).URL
	private := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer a:b" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write(file)
	}).URL
	trickling := serve(t, func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = w.Write([]byte{0})
			_ = http.NewResponseController(w).Flush()
			time.Sleep(50 * time.Millisecond)
		}
	}).URL
	honest, certificates := signed(t, file, file)
	altered, alteredCertificates := signed(t, file, append(file[:len(file):len(file)], 0))

	for name, c := range map[string]struct {
		settings []string
		refusal  string
	}{
		"the first hangs for ever": {[]string{"URLS=" + hung + " " + good, "TIMEOUT=0"}, ""},
		"others lack it or err":    {[]string{"URLS=" + missing + " " + wrong + " " + good}, ""},
		"no scheme":                {[]string{"URLS=" + strings.TrimPrefix(good, "http://")}, ""},
		"ends in buildid":          {[]string{"URLS=" + good + "/buildid/"}, ""},
		"folder":                   {[]string{"URLS=file://" + dir}, ""},
		"headers":                  {[]string{"URLS=" + private, "HEADERS_FILE=" + write(t, dir+"/headers", []byte("\r\nAuthorization: Bearer a:b\r\n"))}, ""},
		"no headers":               {[]string{"URLS=" + strings.Replace(private, "//", "//user:secret@", 1)}, "answered 401"},
		"too large":                {[]string{"URLS=" + good, "MAXSIZE=1000"}, "DEBUGINFOD_MAXSIZE"},
		"too long":                 {[]string{"URLS=" + trickling, "MAXTIME=1"}, "DEBUGINFOD_MAXTIME"},
		"too slow":                 {[]string{"URLS=" + trickling, "TIMEOUT=1"}, "no data for 1s"},
		"unsigned":                 {[]string{"URLS=ima:enforcing " + good}, "sent no signature"},
		"unsigned after ignore":    {[]string{"URLS=ima:enforcing " + missing + " ima:ignore " + good}, ""},
		"signed":                   {[]string{"URLS=ima:enforcing " + serve(t, honest).URL, "IMA_CERT_PATH=" + dir + ":" + certificates}, ""},
		"signed by another":        {[]string{"URLS=ima:enforcing " + serve(t, honest).URL, "IMA_CERT_PATH=" + alteredCertificates}, "fits no certificate"},
		"altered":                  {[]string{"URLS=ima:enforcing " + serve(t, altered).URL, "IMA_CERT_PATH=" + alteredCertificates}, "fits no certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			cached := configure(t, c.settings...)
			found, err := downloadOnce()
			kept, _ := os.ReadDir(filepath.Dir(cached))
			if c.refusal == "" && (!found || err != nil || len(kept) != 1 || kept[0].Name() != "debuginfo") {
				t.Errorf("found %v, %v; the cache has %v", found, err, kept)
			}
			if c.refusal != "" && (found || err == nil || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "secret") || len(kept) != 0) {
				t.Errorf("found %v, %v; the cache has %v; want %q and nothing", found, err, kept, c.refusal)
			}
		})
	}
}

func TestMissIsRemembered(t *testing.T) {
	server := serve(t, http.NotFound)
	marker := configure(t, "URLS="+server.URL+" "+server.URL+"/")
	wantRequests := func(when string, want int64) {
		t.Helper()
		if found, err := downloadOnce(); found || err != nil || server.requests.Load() != want {
			t.Errorf("%s: found %v, %v, after %d requests; want %d", when, found, err, server.requests.Load(), want)
		}
	}
	wantRequests("at first", 1)
	wantRequests("again", 1)
	if err := os.Chtimes(marker, time.Time{}, time.Now().Add(-11*time.Minute)); err != nil {
		t.Fatal(err)
	}
	wantRequests("after 11 minutes", 2)
	write(t, filepath.Join(filepath.Dir(marker), "../cache_miss_s"), []byte("0\n"))
	wantRequests("with a cache_miss_s of 0", 3)
}

func TestBrokenTransferIsRetried(t *testing.T) {
	file := servedFile(t)
	for limit, want := range map[string]bool{"": true, "1": false} {
		var tries atomic.Int64
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if tries.Add(1) <= 2 {
				w.Header().Set("Content-Length", "1000000")
			}
			_, _ = w.Write(file)
		})
		configure(t, "URLS="+server.URL, "RETRY_LIMIT="+limit)
		if found, err := downloadOnce(); found != want {
			t.Errorf("with a limit of %q: found %v, %v", limit, found, err)
		}
	}
}
