package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/base/text"
)

// A Kind is a kind of file that a debuginfod server has.
type Kind string

// The kinds that we ask for.
const (
	DebugFile  Kind = "debuginfo"
	Executable Kind = "executable"
)

// Download asks the servers in DEBUGINFOD_URLS for a file, all at once, and caches it.
// path names it in messages. It returns nil and no error if none is set, or none has the file.
func (s *Store) Download(path, id string, kind Kind) (*Image, error) {
	settings := s.debuginfod()
	if len(settings.servers) == 0 || !isID(id) {
		return nil, nil
	}
	d := &download{store: s, settings: settings, name: text.Safe(filepath.Base(path)), id: strings.ToLower(id), kind: kind}
	image, err := d.run()
	if err != nil {
		return nil, fmt.Errorf("debuginfod failed: %w", err)
	}
	return image, nil
}

// HasServers reports whether DEBUGINFOD_URLS names a server.
func (s *Store) HasServers() bool { return len(s.debuginfod().servers) > 0 }

// A download is the search for one file.
type download struct {
	store    *Store
	settings *debuginfodSettings
	name, id string
	kind     Kind
	entry    cacheEntry
	progress progress
}

func (d *download) run() (image *Image, err error) {
	if d.entry, err = newCacheEntry(d.id, d.kind); err != nil {
		return nil, err
	}
	if cached, err := d.store.Open(View{}, string(d.entry), d.accept); err == nil {
		return cached, nil
	}
	if d.entry.isRecentMiss() {
		return nil, nil
	}
	if err := cmp.Or(d.settings.err, context.Cause(d.store.ctx)); err != nil {
		return nil, err
	}
	defer d.watch()()
	for range d.settings.retries + 1 {
		image, err = d.race()
		if !errors.As(err, new(brokenError)) {
			break
		}
	}
	if image == nil && err == nil {
		d.entry.markMiss()
	}
	return image, err
}

// A brokenError is a transfer that broke off, which is worth another try at once.
type brokenError struct{ error }

func (e brokenError) Unwrap() error { return e.error }

// race asks every server, and reads the answers in the order of their arrival until one is the file.
func (d *download) race() (image *Image, failure error) {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := d.limitTime()
	defer cancel()
	transfers := make(chan *transfer)
	for _, server := range d.settings.servers {
		asking.Go(func() {
			t := d.ask(ctx, server)
			select {
			case transfers <- t:
			case <-ctx.Done():
				t.close()
			}
		})
	}
	for range d.settings.servers {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case t := <-transfers:
			err := t.err
			if t.body != nil {
				image, err = d.receive(t)
			}
			t.close()
			if image != nil {
				return image, nil
			}
			failure = cmp.Or(err, failure)
		}
	}
	return nil, failure
}

// ask returns a server's answer as soon as its headers are in.
func (d *download) ask(ctx context.Context, server *server) *transfer {
	t := newTransfer(ctx, server, d.settings.timeout)
	defer t.watchdog.Stop() // it may have to wait for its turn
	t.err = server.recentFailure()
	if t.err != nil {
		return t
	}
	d.log("asking %s for the %s of %s", server, d.kind, d.id)
	if server.url.Scheme == "file" {
		file, info, err := View{}.Open(server.url.JoinPath(d.id, string(d.kind)).Path)
		if err == nil {
			t.body, t.size = file, info.Size()
		} else if !errors.Is(err, fs.ErrNotExist) {
			t.err = fmt.Errorf("%s: %w", server, err)
		}
		return t
	}
	response, err := d.get(t.ctx, server)
	if err != nil {
		t.err = t.fail(err)
		return t
	}
	d.log("%s answered %s", server, response.Status)
	switch response.StatusCode {
	case http.StatusOK:
		t.body, t.size, t.signature = response.Body, response.ContentLength, response.Header.Get("X-Debuginfod-Imasignature")
		return t
	case http.StatusNotFound:
	case http.StatusNotAcceptable: // the server's answer to X-DEBUGINFOD-MAXSIZE
		t.err = d.settings.tooLarge()
	default:
		t.err = fmt.Errorf("%s answered %s", server, response.Status)
	}
	_ = response.Body.Close()
	return t
}

func (d *download) get(ctx context.Context, server *server) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.url.JoinPath(d.id, string(d.kind)).String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = d.settings.headers.Clone()
	if d.settings.maxSize < maxDownload {
		request.Header.Set("X-Debuginfod-Maxsize", strconv.FormatInt(d.settings.maxSize, 10))
	}
	return http.DefaultClient.Do(request)
}

// receive puts a file in the cache once it is whole, has the right build id and, where one is required, a good signature.
func (d *download) receive(t *transfer) (*Image, error) {
	if t.size > d.settings.maxSize {
		return nil, d.settings.tooLarge()
	}
	temp, err := d.entry.createTemp()
	if err != nil {
		return nil, err
	}
	defer os.Remove(temp.Name())
	d.progress.start(t.size)
	t.startBody()
	size, err := io.Copy(io.MultiWriter(temp, &d.progress), io.LimitReader(t, d.settings.maxSize+1))
	if err = cmp.Or(err, temp.Close()); err != nil {
		return nil, err
	}
	if size > d.settings.maxSize {
		return nil, d.settings.tooLarge()
	}
	if t.server.needsSignature {
		if err := verifyIMA(temp.Name(), t.signature); err != nil {
			return nil, fmt.Errorf("%s is listed after ima:enforcing, and %w", t.server, err)
		}
	}
	image, err := d.store.Open(View{}, temp.Name(), d.accept)
	if err != nil {
		return nil, fmt.Errorf("the server sent a wrong file: %w", err)
	}
	if os.Rename(temp.Name(), string(d.entry)) == nil { // else it serves this run only
		image.Path = string(d.entry)
	}
	return image, nil
}

func (d *download) accept(image *Image) error {
	if !SameID(image.ID, d.id) {
		return errors.New("it has another build id")
	}
	return image.Damage
}

func (d *download) log(format string, args ...any) {
	if d.settings.verbose {
		fmt.Fprintf(os.Stderr, "hwprof: debuginfod: "+format+"\n", args...)
	}
}

// limitTime returns a context that ends after DEBUGINFOD_MAXTIME.
func (d *download) limitTime() (context.Context, context.CancelFunc) {
	limit := d.settings.maxTime
	if limit == 0 {
		return context.WithCancel(d.store.ctx)
	}
	return context.WithTimeoutCause(d.store.ctx, limit, fmt.Errorf("it took longer than DEBUGINFOD_MAXTIME, %s", limit))
}
