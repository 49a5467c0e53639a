package locate

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hwprof/hwprof/internal/base/text"
)

const maxDownload = 8 << 30

// debuginfodSettings are the DEBUGINFOD_* variables, as debuginfod-client-config(7) defines them.
type debuginfodSettings struct {
	servers           []*server
	timeout, maxTime  time.Duration // 0 for none
	maxSize           int64
	retries           int64
	headers           http.Header
	progress, verbose bool
	err               error // why no server can be asked
}

func readDebuginfodSettings() *debuginfodSettings {
	const defaultTimeout, defaultRetries = 90, 2
	s := &debuginfodSettings{
		servers:  parseServers(os.Getenv("DEBUGINFOD_URLS")),
		timeout:  time.Duration(min(envNumber("DEBUGINFOD_TIMEOUT", defaultTimeout), 1<<31)) * time.Second,
		maxTime:  time.Duration(min(envNumber("DEBUGINFOD_MAXTIME", 0), 1<<31)) * time.Second,
		maxSize:  envNumber("DEBUGINFOD_MAXSIZE", 0),
		retries:  min(envNumber("DEBUGINFOD_RETRY_LIMIT", defaultRetries), 1000),
		progress: os.Getenv("DEBUGINFOD_PROGRESS") != "",
		verbose:  os.Getenv("DEBUGINFOD_VERBOSE") != "",
	}
	if s.maxSize == 0 || s.maxSize > maxDownload {
		s.maxSize = maxDownload
	}
	s.headers, s.err = readHeaders(os.Getenv("DEBUGINFOD_HEADERS_FILE"))
	return s
}

// envNumber returns a variable's number, with 0 for a negative one.
func envNumber(name string, unset int64) int64 {
	n, err := strconv.ParseInt(strings.TrimSpace(os.Getenv(name)), 10, 64)
	if err != nil {
		return unset
	}
	return max(n, 0)
}

// parseServers reads a list of URLs, in which a word such as ima:enforcing sets the policy for those after it.
func parseServers(list string) (servers []*server) {
	needsSignature := false
	for word := range strings.FieldsSeq(list) {
		if policy, isPolicy := strings.CutPrefix(word, "ima:"); isPolicy {
			needsSignature = policy != "ignore" // a policy that we do not know is not taken for the laxer one
			continue
		}
		if !strings.Contains(word, "://") && !strings.HasPrefix(word, "file:") {
			word = "http://" + word
		}
		address, err := url.Parse(strings.TrimSuffix(strings.TrimRight(word, "/"), "/buildid") + "/buildid")
		if err != nil {
			continue
		}
		if !slices.ContainsFunc(servers, func(s *server) bool { return s.url.String() == address.String() }) {
			servers = append(servers, &server{url: address, needsSignature: needsSignature})
		}
	}
	return servers
}

// readHeaders reads a file of "Name: value" lines, if path is not "".
func readHeaders(path string) (http.Header, error) {
	headers := http.Header{}
	if path == "" {
		return headers, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read DEBUGINFOD_HEADERS_FILE: %w", err)
	}
	for line := range strings.Lines(string(text.Decode(content))) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			headers.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return headers, nil
}

func (s *debuginfodSettings) tooLarge() error {
	if s.maxSize == maxDownload {
		return errors.New("the file is over the limit of 8 GiB")
	}
	return fmt.Errorf("the file is larger than DEBUGINFOD_MAXSIZE, %d bytes", s.maxSize)
}
