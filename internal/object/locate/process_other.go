//go:build !linux

package locate

import (
	"errors"
	"io/fs"
	"os"
)

// FindProcess finds no process: only Linux is recorded.
func FindProcess(pid int) (p Process, ok bool) { return Process{OwnPID: pid}, false }

// OwnerView is our own view.
func OwnerView(fs.FileInfo) View { return View{} }

// Inode returns 0, which no recorded file has.
func Inode(fs.FileInfo) uint64 { return 0 }

func restricted(User) *User { return nil }

func ownedBy(fs.FileInfo, *User) bool { return true }

func linkCount(fs.FileInfo) uint64 { return 1 }

func openDir(path string) (*os.File, error) { return os.Open(path) }

func openRegular(_ *os.File, path string, _ *User) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, errNotRegular
	}
	f, err := os.Open(path)
	return f, info, err
}

func openEntry(*os.File, string, *User) (*os.File, fs.FileInfo, error) {
	return nil, nil, errors.ErrUnsupported
}
