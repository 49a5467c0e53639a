// Package addr2line answers for the addresses of one file, as binutils' addr2line does.
package addr2line

import (
	"fmt"
	"io"
	"path/filepath"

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

// Run reads hex addresses and writes their frames.
func Run(in io.Reader, out io.Writer, opts Options) error {
	path, err := filepath.Abs(opts.Exe)
	if err != nil {
		return err
	}
	wordSize, err := wordSizeOf(path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w; --exe takes a Linux program, library or debug file", opts.Exe, err)
	}
	symbolizer := symfile.New(symfile.Options{SymbolDirs: opts.SymbolDirs, Signatures: true})
	defer symbolizer.Close()
	symbolizer.Attend(opts.Log)
	file := symbolizer.Open(symfile.Mapping{Path: path})
	file.Prefetch()

	list := &list{out: out, json: opts.JSON, digits: 2 * wordSize}
	for addrs, err := range batches(in) {
		if err == nil {
			err = list.write(addrs, file.Lookup(addrs))
		}
		if err != nil {
			return err
		}
	}
	problem := file.Problem()
	if problem != nil {
		fmt.Fprintln(opts.Log, "warning:", text.Safe(problem.Error()))
	}
	return list.end()
}

func wordSizeOf(path string) (int, error) {
	store := locate.NewStore(nil)
	defer store.Close()
	image, err := store.Open(locate.View{}, path, func(*locate.Image) error { return nil })
	if err != nil {
		return 0, err
	}
	return image.WordSize(), nil
}
