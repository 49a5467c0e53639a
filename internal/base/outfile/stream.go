package outfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// patience is how long a FIFO's reader may take to arrive, and to finish once we are asked to end.
const patience = 3 * time.Second

var errNoReader = errors.New("nothing reads from it")

// openStream opens a file to append to it.
func openStream(to destination) (*os.File, error) {
	stream := to.standardStream()
	if stream != nil {
		return stream, nil // a second descriptor would have an offset of its own
	}
	if to.info == nil || to.info.Mode().Type() != fs.ModeNamedPipe {
		return os.OpenFile(to.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	// A blocking open would wait for a reader for ever.
	for start := time.Now(); time.Since(start) < patience; time.Sleep(10 * time.Millisecond) {
		f, err := os.OpenFile(to.path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if !errors.Is(err, syscall.ENXIO) {
			return f, err
		}
	}
	return nil, errNoReader
}

// writeStream waits for a slow reader for as long as it takes, until ctx is done.
func writeStream(ctx context.Context, stream *os.File, content []byte) error {
	written := make(chan error, 1)
	go func() {
		_, err := stream.Write(content)
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-written:
		return err
	case <-time.After(patience):
		return errNoReader
	}
}
