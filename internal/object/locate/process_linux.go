package locate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// FindProcess looks at a process. ok is false if it has ended.
func FindProcess(pid int) (p Process, ok bool) {
	dir := "/proc/" + strconv.Itoa(pid)
	status, err := os.ReadFile(dir + "/status")
	if err != nil {
		return Process{OwnPID: pid}, false
	}
	p.OwnPID = pid
	var user User
	for line := range strings.Lines(string(status)) {
		key, rest, _ := strings.Cut(line, ":")
		if key != "Uid" && key != "Gid" && key != "Groups" && key != "NSpid" {
			continue
		}
		var numbers []int
		for field := range strings.FieldsSeq(rest) {
			n, _ := strconv.Atoi(field)
			numbers = append(numbers, n)
		}
		// The real ids come first: a setuid program's user could not read what it can.
		switch {
		case len(numbers) == 0:
		case key == "Uid":
			user.UID = numbers[0]
		case key == "Gid":
			user.GID = numbers[0]
		case key == "Groups":
			user.Groups = numbers
		default:
			p.OwnPID = numbers[len(numbers)-1]
		}
	}
	p.user = restricted(user)
	if differs(dir+"/root", "/") || differs(dir+"/ns/mnt", "/proc/self/ns/mnt") {
		p.root = dir + "/root"
	}
	return p, true
}

// restricted returns nil unless we are root and user is not.
func restricted(user User) *User {
	if os.Geteuid() != 0 || user.UID == 0 {
		return nil
	}
	return &user
}

// OwnerView is the view for what a file refers to when its process is gone:
// ours, with the rights of the file's owner.
func OwnerView(info fs.FileInfo) View {
	stat := info.Sys().(*syscall.Stat_t)
	return View{user: restricted(User{UID: int(stat.Uid), GID: int(stat.Gid)})}
}

func differs(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && !os.SameFile(first, second)
}

// Inode returns a file's inode number.
func Inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// ownedBy reports whether a file belongs to user, to us or to root.
func ownedBy(info fs.FileInfo, user *User) bool {
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	return owner == 0 || owner == os.Geteuid() || user != nil && owner == user.UID
}

func linkCount(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Stat_t).Nlink) //nolint:unconvert // narrower on arm64
}

func openDir(path string) (*os.File, error) {
	return os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY, 0)
}

// openRegular opens path, within root if that is not nil.
func openRegular(root *os.File, path string, user *User) (*os.File, fs.FileInfo, error) {
	return openChecked(path, user, func() (int, error) {
		const flags = unix.O_PATH | unix.O_CLOEXEC
		if root == nil {
			return unix.Open(path, flags, 0)
		}
		fd, err := unix.Openat2(int(root.Fd()), path, &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS})
		if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // before Linux 5.6, or under seccomp
			return unix.Openat(int(root.Fd()), "./"+path, flags, 0)
		}
		return fd, err
	})
}

// openEntry opens a file in dir that is not a symbolic link.
func openEntry(dir *os.File, name string, user *User) (*os.File, fs.FileInfo, error) {
	return openChecked(name, user, func() (int, error) {
		return unix.Openat(int(dir.Fd()), name, unix.O_PATH|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	})
}

// openChecked takes a handle, which does not open the file, checks its kind,
// and then opens that very file. The kernel checks the user's rights.
func openChecked(name string, user *User, handle func() (int, error)) (f *os.File, info fs.FileInfo, err error) {
	if user != nil {
		restore, err := user.become()
		if err != nil {
			return nil, nil, err
		}
		defer restore()
	}
	fd, err := handle()
	if err != nil {
		return nil, nil, err
	}
	held := os.NewFile(uintptr(fd), name)
	defer held.Close()
	if info, err = held.Stat(); err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, errNotRegular
	}
	// O_NONBLOCK keeps another process's lease from holding us up.
	if fd, err = unix.Open("/proc/self/fd/"+strconv.Itoa(fd), unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0); err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fd), name), info, nil
}

// become gives this goroutine's thread, and no other, the user's rights to files.
func (u *User) become() (restore func(), err error) {
	groups, err := unix.Getgroups()
	if err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	restore = func() {
		_ = unix.Setfsuid(0)
		_ = unix.Setfsgid(os.Getegid())
		_ = unix.Setgroups(groups)
		runtime.UnlockOSThread()
	}
	err = unix.Setgroups(u.Groups)
	_ = unix.Setfsgid(u.GID)
	_ = unix.Setfsuid(u.UID)
	// These two calls report no errors; an invalid id reads the current one.
	uid, _ := unix.SetfsuidRetUid(-1)
	gid, _ := unix.SetfsgidRetGid(-1)
	if err != nil || uid != u.UID || gid != u.GID {
		restore()
		return nil, fmt.Errorf("cannot take the rights of user %d to read it", u.UID)
	}
	return restore, nil
}
