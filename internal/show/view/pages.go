package view

import (
	"bytes"
	"io"
	"net/http"
	"sync"

	"github.com/google/pprof/driver"
	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/profile"
)

// pagesOf returns pprof's pages for p, by path.
func pagesOf(p *profile.Profile, address string, opts Options) (map[string]http.Handler, error) {
	// Only the stored form has the findings as comments, and "Download" should give it.
	var stored bytes.Buffer
	if err := p.Write(&stored); err != nil {
		return nil, err
	}
	shown, err := pprof.ParseData(stored.Bytes())
	if err != nil {
		return nil, err
	}
	pages, err := driverPages(shown, nil, address, opts.Log)
	if err != nil {
		return nil, err
	}
	// pprof's Source page opens any file that the profile or its binaries name, so it
	// gets a profile of its own, which names only what may be shown, and no binaries.
	files := source.NewReader(p, opts.SourceMap)
	sourcePages := sync.OnceValues(func() (map[string]http.Handler, error) {
		return driverPages(withPermittedFiles(shown, files), noBinaries{}, address, opts.Log)
	})
	pages["/source"] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		restricted, err := sourcePages()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		restricted["/source"].ServeHTTP(w, r)
	})
	return pages, nil
}

// withPermittedFiles returns a copy of p that has the local path of each file that may
// be shown. In place of another it has the reason, which the page prints as the file's name.
func withPermittedFiles(p *pprof.Profile, files *source.Reader) *pprof.Profile {
	p = p.Copy()
	for _, function := range p.Function {
		if function.Filename == "" {
			continue
		}
		file := files.Read(function.Filename)
		if file.Lines != nil {
			function.Filename = file.Path
		} else {
			function.Filename = "(" + file.Problem + ")"
		}
	}
	return p
}

// driverPages has pprof's driver make its pages, without serving them. With nil binaries it uses binutils.
func driverPages(p *pprof.Profile, binaries driver.ObjTool, address string, log io.Writer) (map[string]http.Handler, error) {
	var pages map[string]http.Handler
	err := driver.PProf(&driver.Options{
		Flagset: newArguments("-http", address, "profile"),
		Fetch:   loaded{p},
		Sym:     loaded{p},
		Obj:     binaries,
		UI:      console{log},
		HTTPServer: func(args *driver.HTTPServerArgs) error {
			pages = args.Handlers
			return nil
		},
	})
	return pages, err
}
