// Package addr2line answers for the addresses of one file, as binutils' addr2line does.
package addr2line

import (
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// Options configure Run.
type Options struct {
	Exe        string
	SymbolDirs []string
	JSON       bool
	// Log gets the warning about missing names or lines.
	Log io.Writer
}

const (
	maxHeadroom = 8 << 20
	largeBatch  = 1 << 15 // addresses, whose answers make the heap large by themselves
)

// Run reads hex addresses and writes their frames.
func Run(in io.Reader, out io.Writer, opts Options) error {
	path, err := filepath.Abs(opts.Exe)
	if err != nil {
		return err
	}
	wordSize, fileSize, err := sizesOf(path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w; --exe takes a Linux program, library or debug file", opts.Exe, err)
	}
	// Demangling leaves much garbage beside the answers.
	defer debug.SetGCPercent(debug.SetGCPercent(75))
	// While the heap is small, collections would follow each other without
	// pause. Memory that is never touched spaces them out.
	headroom := make([]byte, min(fileSize*2/3, maxHeadroom))
	defer func() { runtime.KeepAlive(headroom) }()
	symbolizer := symfile.New(symfile.Options{SymbolDirs: opts.SymbolDirs, Signatures: true})
	defer symbolizer.Close()
	file := symbolizer.Open(symfile.Mapping{Path: path})
	file.Prefetch()

	list := newList(out, opts.JSON, 2*wordSize)
	for addrs, err := range batches(in) {
		if len(addrs) > largeBatch {
			headroom = nil
		}
		if err == nil {
			err = list.write(addrs, file.Lookup(addrs))
		}
		if err != nil {
			return err
		}
	}
	if problem := file.Problem(); problem != nil {
		fmt.Fprintln(opts.Log, "warning:", text.Safe(problem.Error()))
	}
	return list.end()
}

func sizesOf(path string) (word int, file int64, err error) {
	store := locate.NewStore(nil)
	defer store.Close()
	image, err := store.Open(locate.View{}, path, func(*locate.Image) error { return nil })
	if err != nil {
		return 0, 0, err
	}
	return image.WordSize(), image.Info.Size(), nil
}
