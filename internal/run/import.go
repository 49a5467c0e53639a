package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"

	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/input/perfdata"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/record"
)

// ImportOptions say which recording of perf's to convert, and how.
type ImportOptions struct {
	ProfileOptions
	Input   string // "-" for standard input
	Topdown bool
	Machine perfdata.MachineFinder
	// Log is told of slow downloads. It is nil for silence.
	Log io.Writer
}

// Import converts a perf.data file and saves the profile. When only the
// top-down tree is missing, it returns the saved profile with the error: a
// recording that came through a pipe cannot be read again.
func Import(ctx context.Context, o ImportOptions) (*profile.Profile, error) {
	target := o.Output.ForProfile("the recording itself", o.Input)
	if err := errors.Join(o.validate(), target.Check()); err != nil {
		return nil, err
	}
	input, err := openRecording(o.Input)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	if info, err := input.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		defer outliveOneInterrupt()()
	}
	symbols := symfile.New(symfile.Options{SymbolDirs: o.SymbolDirs})
	defer symbols.Close()
	symbols.Attend(cmp.Or(o.Log, io.Discard))

	from := &perfSource{input: input, findMachine: o.Machine}
	to := newProfileSink(o.ProfileOptions, symbols, false)
	if _, err := runOnce(ctx, from, to); err != nil {
		return nil, fmt.Errorf("cannot import %s: %w", input.Name(), outfile.Cause(err))
	}
	p := to.profiles[0]
	treeErr := review(p, from.header.Machine, o.Topdown)
	if err := Save(ctx, p, target); err != nil {
		return nil, err
	}
	if treeErr != nil {
		return p, fmt.Errorf("%s has only the samples. Top-down is not measured: %w", target.Path, treeErr)
	}
	return p, nil
}

// outliveOneInterrupt ignores the first Ctrl-C. The perf at the pipe's other end gets it too, and then sends its
// last records, which we must still be there to read.
func outliveOneInterrupt() (stop func()) {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(interrupted, stop)
	return stop
}

func openRecording(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	input, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; name a file that perf record wrote, or - for a pipe", err)
	}
	return input, err
}

// A perfSource is the one run that a perf.data file holds.
type perfSource struct {
	input       *os.File
	findMachine perfdata.MachineFinder
	header      perfdata.Header
}

func (s *perfSource) run(_ context.Context, to sink) (*interval, error) {
	summary, err := perfdata.Read(s.input, s.findMachine, func(h perfdata.Header) func(record.Record) {
		s.header = h
		return withKernelID(h, s.input, to.begin(h.Plan))
	})
	if err != nil {
		return nil, err
	}
	h := s.header
	p := &interval{start: summary.Start, Run: profile.Run{
		Source: profile.Imported, Command: summary.Command, CPU: h.CPU, Host: h.Host, CallGraph: h.CallGraph,
		Target: summary.Extent.Target, Delay: int64(summary.Extent.Delay), Controlled: summary.Extent.Controlled,
		Elapsed: int64(summary.Elapsed), Findings: findingsOf(summary.Warnings, profile.Warning),
	}}
	if h.Machine.SMT || h.SMT != nil {
		p.SMT = &h.Machine.SMT
	}
	info, err := s.input.Stat()
	if p.start.IsZero() && err == nil && info.Mode().IsRegular() {
		p.start = info.ModTime().Add(-summary.Elapsed) // perf last wrote to it as the run ended
	}
	return p, nil
}
