package locate

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// downloadDir is the cache that gdb and elfutils use too.
func downloadDir() (string, error) {
	chosen := os.Getenv("DEBUGINFOD_CACHE_PATH")
	if chosen != "" {
		return chosen, nil
	}
	if home, err := os.UserHomeDir(); err == nil {
		old := filepath.Join(home, ".debuginfod_client_cache") // elfutils keeps to it where it exists
		if _, err := os.Stat(old); err == nil {
			return old, nil
		}
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "debuginfod_client"), err
}

// A cacheEntry is the path of a file in debuginfod's cache. An empty file there says that no server had it.
type cacheEntry string

func newCacheEntry(id string, kind Kind) (cacheEntry, error) {
	dir, err := downloadDir()
	return cacheEntry(filepath.Join(dir, id, string(kind))), err
}

func (e cacheEntry) dir() string { return filepath.Dir(string(e)) }

func (e cacheEntry) createTemp() (*os.File, error) {
	if err := os.MkdirAll(e.dir(), 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(e.dir(), "partial")
}

// isRecentMiss reports whether the servers lacked the file within the cache's cache_miss_s seconds.
func (e cacheEntry) isRecentMiss() bool {
	info, err := os.Stat(string(e))
	if err != nil || info.Size() != 0 {
		return false
	}
	setting, _ := os.ReadFile(filepath.Join(e.dir(), "..", "cache_miss_s"))
	seconds, err := strconv.Atoi(strings.TrimSpace(string(setting)))
	if err != nil {
		seconds = 600
	}
	if time.Since(info.ModTime()).Abs().Seconds() < float64(seconds) {
		return true
	}
	_ = os.Remove(string(e))
	return false
}

// markMiss notes that no server has the file. If it cannot, they are only asked again.
func (e cacheEntry) markMiss() {
	_ = os.MkdirAll(e.dir(), 0o700)
	if marker, err := os.OpenFile(string(e), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = marker.Close()
	}
}
