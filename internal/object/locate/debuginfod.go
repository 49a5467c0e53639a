package locate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A Kind is a kind of file that a debuginfod server has.
type Kind string

// The kinds that we ask for.
const (
	DebugFile  Kind = "debuginfo"
	Executable Kind = "executable"
)

const (
	maxDownload    = 8 << 30
	defaultTimeout = 90 * time.Second // without a byte, as in elfutils
)

// downloadDir is the cache that gdb and elfutils use too.
func downloadDir() (string, error) {
	if dir := os.Getenv("DEBUGINFOD_CACHE_PATH"); dir != "" {
		return dir, nil
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "debuginfod_client"), err
}

// Download asks the servers in DEBUGINFOD_URLS for a file, and caches it. It
// returns nil and no error if none is set, or none has the file.
func (s *Store) Download(id string, kind Kind) (*Image, error) {
	var failure error
	for server := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		// elfutils also keeps settings in this list, such as ima:enforcing.
		if !isID(id) || !strings.HasPrefix(server, "http") {
			continue
		}
		s.mu.Lock()
		err := s.failedServers[server]
		s.mu.Unlock()
		if err == nil {
			var image *Image
			if image, err = s.download(server, strings.ToLower(id), kind); image != nil {
				return image, nil
			}
		}
		if err != nil {
			failure = fmt.Errorf("debuginfod failed: %w", err)
		}
	}
	return nil, failure
}

func (s *Store) download(server, id string, kind Kind) (*Image, error) {
	timeout := defaultTimeout
	if seconds, err := strconv.Atoi(os.Getenv("DEBUGINFOD_TIMEOUT")); err == nil && seconds > 0 {
		timeout = time.Duration(seconds) * time.Second
	}
	ctx, cancel := context.WithCancelCause(s.ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("no data for %s", timeout)) })
	defer stalled.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(server, "/")+"/buildid/"+id+"/"+string(kind), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		// Each file would wait for the same timeout.
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failedServers[server] = err
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, nil
	} else if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	return s.keep(io.TeeReader(response.Body, progress{stalled, timeout}), id, kind)
}

// keep puts a download in the cache once it is whole and has the right build id.
func (s *Store) keep(body io.Reader, id string, kind Kind) (*Image, error) {
	cache, err := downloadDir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, id)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	temp, err := os.CreateTemp(dir, "partial")
	if err != nil {
		return nil, err
	}
	defer os.Remove(temp.Name())
	_, err = io.Copy(temp, io.LimitReader(body, maxDownload))
	if err = errors.Join(err, temp.Close()); err != nil {
		return nil, err
	}
	image, err := s.Open(View{}, temp.Name(), func(image *Image) error {
		if !SameID(image.ID, id) {
			return errors.New("it has another build id")
		}
		return image.Damage
	})
	if err != nil {
		return nil, fmt.Errorf("the server sent a wrong file: %w", err)
	}
	image.Path = filepath.Join(dir, string(kind))
	return image, os.Rename(temp.Name(), image.Path)
}

// progress restarts a timer whenever bytes arrive.
type progress struct {
	timer   *time.Timer
	timeout time.Duration
}

func (p progress) Write(b []byte) (int, error) {
	p.timer.Reset(p.timeout)
	return len(b), nil
}
