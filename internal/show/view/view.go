// Package view serves a profile in pprof's web interface, to the user who started it alone.
package view

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/profile"
)

// Options say how to serve.
type Options struct {
	Port    uint16 // 0 for any free one
	Browser bool   // open the page in the user's browser
	Log     io.Writer
	// SourceMap tells the Source page where the files are.
	SourceMap source.Map
}

// Serve serves p on the loopback address until ctx ends. Other users can reach
// that address too, so every page lies under a random token.
func Serve(ctx context.Context, p *profile.Profile, opts Options) error {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(int(opts.Port)))
	if err != nil {
		return fmt.Errorf("%w; give another --port, or none for any free one", err)
	}
	defer listener.Close()
	pages, err := pagesOf(p, listener.Addr().String(), opts)
	if err != nil {
		return err
	}
	token := rand.Text()
	url := fmt.Sprintf("http://%s/%s/", listener.Addr(), token)
	fmt.Fprintln(opts.Log, "Serving web UI on", url)
	if opts.Browser {
		defer openBrowser(url)()
	}
	server := &http.Server{Handler: guard(token, pages), ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// guard refuses requests without the token, and those made out to another host:
// a web page can point its own name at 127.0.0.1. The token is in the path, not
// in a cookie, which the browser would send to every port of this machine.
func guard(token string, pages map[string]http.Handler) http.Handler {
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			host = r.Host
		}
		given, name, inFolder := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		page := pages["/"+name]
		w.Header().Set("Referrer-Policy", "no-referrer")
		switch {
		case !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback():
			http.Error(w, "hwprof view answers to localhost alone; from another machine, use ssh -L", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1:
			http.Error(w, "open the whole address that hwprof view printed, with its token", http.StatusForbidden)
		case !inFolder: // pprof's links are relative
			http.Redirect(w, r, "/"+token+"/", http.StatusFound)
		case page == nil:
			http.NotFound(w, r)
		default:
			page.ServeHTTP(w, r)
		}
	}))
}
