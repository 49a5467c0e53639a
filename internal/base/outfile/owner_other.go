//go:build !unix

package outfile

import "io/fs"

// owner is root, whom we trust, where files have no user id.
func owner(fs.FileInfo) int { return 0 }
