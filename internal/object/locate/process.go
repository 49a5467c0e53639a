package locate

import (
	"errors"
	"io/fs"
	"os"
)

// A User is whose rights apply when a file is opened. nil stands for our own.
type User struct {
	UID, GID int
	Groups   []int
}

// A View is the file system as some process sees it, and may read it. The
// zero View is ours.
type View struct {
	root string // such as /proc/PID/root, if it differs from ours
	user *User
}

var errNotRegular = errors.New("it is not a regular file")

// Open opens a regular file. It never opens a FIFO or a device, where opening
// alone can block or have effects.
func (v View) Open(path string) (*os.File, fs.FileInfo, error) {
	if v.root == "" {
		return openRegular(nil, path, v.user)
	}
	root, err := openDir(v.root)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	return openRegular(root, path, v.user)
}

// Foreign reports whether paths lead to other files than ours do. They then
// work only while the process lives.
func (v View) Foreign() bool { return v.root != "" }

// A Process is a running process, as far as finding its files goes.
type Process struct {
	View
	// OwnPID is its id in its own PID namespace.
	OwnPID int
}
