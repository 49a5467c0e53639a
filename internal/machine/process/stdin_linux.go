package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A Replay gives each of several runs the same standard input. It rewinds a
// file, and keeps a copy of what comes through a pipe or socket. It also
// rewinds the other files that the runs inherit for reading.
type Replay struct {
	input *os.File
	start int64    // a file's offset at first
	copy  *os.File // nil until a program has read from a pipe
	size  int64    // of the copy

	others inheritedFiles

	stop    func() // ends the feeding of the last run
	failure atomic.Pointer[error]
}

// NewReplay does not read from input yet.
func NewReplay(input *os.File) *Replay {
	start, _ := input.Seek(0, io.SeekCurrent) // only a file has an offset, or needs one
	return &Replay{input: input, start: start, others: findInheritedFiles(), stop: func() {}}
}

// Next returns the input for the next run, once the last one has ended.
func (r *Replay) Next() (*os.File, error) {
	r.stop()
	r.others.rewind()
	info, err := r.input.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		_, err := r.input.Seek(r.start, io.SeekStart)
		return r.input, err
	case info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0: // a terminal, or /dev/null
		return r.input, nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	fed := make(chan struct{})
	go func() {
		if err := r.feed(ctx, writer); err != nil {
			r.failure.Store(&err)
		}
		_ = writer.Close()
		close(fed)
	}()
	r.stop = func() {
		cancel()
		_ = reader.Close()
		_ = writer.SetWriteDeadline(time.Now()) // a descendant may still hold the pipe
		<-fed
	}
	return reader, nil
}

// Failure says why the last run did not get all of its input, if it did not.
func (r *Replay) Failure() error {
	if err := r.failure.Load(); err != nil {
		return fmt.Errorf("cannot keep a copy of standard input for the later runs: %w; redirect it from a file, or set TMPDIR", *err)
	}
	return nil
}

// Close releases the copy.
func (r *Replay) Close() {
	r.stop()
	_ = r.copy.Close() // Close allows nil
}

// feed writes what earlier runs have read, and then more of the input, until the program stops reading.
func (r *Replay) feed(ctx context.Context, pipe *os.File) error {
	from, to := descriptor(r.input), descriptor(pipe)
	var sent int64
	if r.copy == nil {
		var wanted bool
		sent, wanted = offer(ctx, from, to)
		if !wanted {
			return nil
		}
		if err := r.createCopy(); err != nil {
			return err
		}
	}
	buffer := make([]byte, 64<<10)
	for {
		n, err := io.CopyBuffer(pipe, io.NewSectionReader(r.copy, sent, max(r.size-sent, 0)), buffer)
		if err != nil || !await(ctx, from, unix.POLLIN, to) {
			return ignoreClosed(err)
		}
		sent += n
		got, err := r.input.Read(buffer)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			_, err = r.copy.Write(buffer[:got])
		}
		if err != nil {
			return err
		}
		r.size += int64(got)
	}
}

func (r *Replay) createCopy() (err error) {
	if r.copy, err = os.CreateTemp("", "hwprof-stdin-"); err != nil {
		return err
	}
	return os.Remove(r.copy.Name())
}

func ignoreClosed(err error) error {
	if errors.Is(err, unix.EPIPE) || errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	}
	return err
}

// offer shows the program the start of the input without taking it, and
// waits until the program reads it. Input that it never wants thus stays for
// our caller, who may be a loop of "while read".
func offer(ctx context.Context, from, to int) (sent int64, wanted bool) {
	if !await(ctx, from, unix.POLLIN, to) {
		return 0, false
	}
	// A pipe of one page has room again only when it is empty.
	size, _ := unix.FcntlInt(uintptr(to), unix.F_GETPIPE_SZ, 0)
	_, _ = unix.FcntlInt(uintptr(to), unix.F_SETPIPE_SZ, os.Getpagesize())
	defer func() { _, _ = unix.FcntlInt(uintptr(to), unix.F_SETPIPE_SZ, size) }()
	n, err := unix.Tee(from, to, os.Getpagesize(), unix.SPLICE_F_NONBLOCK)
	if err != nil { // a socket
		return 0, true
	}
	return n, n > 0 && await(ctx, to, unix.POLLOUT, to)
}

// await waits for an event on fd. It returns false once nothing reads from the pipe, or ctx is done.
func await(ctx context.Context, fd int, event int16, pipe int) bool {
	const stepMilliseconds = 100
	for ctx.Err() == nil {
		fds := []unix.PollFd{{Fd: int32(fd), Events: event}, {Fd: int32(pipe)}}
		n, _ := unix.Poll(fds, stepMilliseconds)
		if n > 0 {
			return fds[1].Revents == 0
		}
	}
	return false
}

// descriptor is File.Fd without its change to blocking mode.
func descriptor(f *os.File) (fd int) {
	if conn, err := f.SyscallConn(); err == nil {
		_ = conn.Control(func(raw uintptr) { fd = int(raw) })
	}
	return fd
}
