// Package view serves a profile in pprof's web interface, to this machine alone.
package view

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/driver"
	pprof "github.com/google/pprof/profile"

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

// Serve serves p on the loopback address until ctx ends.
func Serve(ctx context.Context, p *profile.Profile, opts Options) error {
	// Only the stored form has the findings as comments, and "Download" should give it.
	var stored bytes.Buffer
	if err := p.Write(&stored); err != nil {
		return err
	}
	shown, err := pprof.Parse(&stored)
	if err != nil {
		return err
	}
	for _, function := range shown.Function {
		if function.Filename != "" {
			function.Filename = opts.SourceMap.Local(function.Filename)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(int(opts.Port)))
	if err != nil {
		return fmt.Errorf("%w; give another --port, or none for any free one", err)
	}
	defer listener.Close()
	return driver.PProf(&driver.Options{
		Flagset: newArguments("-http", listener.Addr().String(), "profile"),
		Fetch:   loaded{shown},
		Sym:     loaded{shown},
		UI:      console{opts},
		HTTPServer: func(args *driver.HTTPServerArgs) error {
			server := &http.Server{Handler: localOnly(args.Handlers), ReadHeaderTimeout: time.Minute}
			defer context.AfterFunc(ctx, func() { server.Close() })()
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		},
	})
}

// localOnly refuses requests made out to another host. A web page can point its
// own name at 127.0.0.1, and could then read the profile and the source.
func localOnly(handlers map[string]http.Handler) http.Handler {
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			host = r.Host
		}
		switch handler := handlers[r.URL.Path]; {
		case !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback():
			http.Error(w, "hwprof view answers to localhost alone; from another machine, use ssh -L", http.StatusForbidden)
		case handler == nil:
			http.NotFound(w, r)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
}
