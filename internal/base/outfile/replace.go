// Package outfile writes output files so that a failure leaves the old ones whole.
package outfile

import (
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
)

// Replace replaces the file at path in one step. A new file is private to its owner.
func Replace(path string, content []byte) error {
	// Renaming would replace a device or pipe, such as /dev/null, with a file.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, content, 0o600)
	}
	// It would also replace a link, such as /dev/stdout, instead of the file behind it.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if _, err := os.Lstat(path); err == nil { // that file is deleted, or yet to be made
		return os.WriteFile(path, content, 0o600)
	}
	return maybe.WriteFile(path, content, 0o600)
}
