package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"time"

	"github.com/hwprof/hwprof/internal/input/perfdata"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
	"github.com/hwprof/hwprof/symbolize"
)

// ImportOptions say which recording of perf's to convert, and how.
type ImportOptions struct {
	Input      string // "-" for standard input
	Output     Output
	SymbolDirs []string
	Labels     profile.Labels
	Timeline   time.Duration
	Topdown    bool
	Machine    perfdata.MachineFinder
}

// Import converts a perf.data file and saves the profile. When only the
// top-down tree is missing, it returns the saved profile with the error: a
// recording that came through a pipe cannot be read again.
func Import(o ImportOptions) (*profile.Profile, error) {
	if err := errors.Join(checkTimeline(o.Timeline), o.Output.Check()); err != nil {
		return nil, err
	}
	input, err := o.open()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	if info, err := input.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		defer outliveOneInterrupt()()
	}
	p, err := o.convert(input)
	if err != nil {
		return nil, fmt.Errorf("cannot import %s: %w", input.Name(), withoutPath(err))
	}
	if err := o.Output.Save(p); err != nil {
		return nil, err
	}
	for _, f := range p.Runs[0].Findings {
		if f.Rule == ruleTopdown {
			return p, fmt.Errorf("%s has only the samples. %s", o.Output, f.Message)
		}
	}
	return p, nil
}

// outliveOneInterrupt leaves the first Ctrl-C to the perf at the pipe's other
// end, which then sends its last records.
func outliveOneInterrupt() (stop func()) {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(interrupted, stop)
	return stop
}

func (o *ImportOptions) open() (input *os.File, err error) {
	if input = os.Stdin; o.Input != "-" {
		if input, err = os.Open(o.Input); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w; name a file that perf record wrote, or - for a pipe", err)
		} else if err != nil {
			return nil, err
		}
	}
	from, _ := input.Stat()
	if to, err := os.Stat(string(o.Output)); err == nil && os.SameFile(from, to) {
		return nil, errors.Join(fmt.Errorf("%s is the recording itself; name another file with -o", o.Output), input.Close())
	}
	return input, nil
}

func (o *ImportOptions) convert(input *os.File) (*profile.Profile, error) {
	symbols := symbolize.New(symbolize.Options{SymbolDirs: o.SymbolDirs})
	defer symbols.Close()
	var (
		run     profile.Run
		machine *event.Machine
		builder *profile.Builder
	)
	summary, err := perfdata.Read(input, o.Machine, func(h perfdata.Header) func(record.Record) {
		machine = h.Machine
		run = profile.Run{Source: profile.Imported, CPU: h.CPU, Host: h.Host, CallGraph: h.CallGraph}
		if machine.SMT || h.SMT != nil {
			run.SMT = &machine.SMT
		}
		builder = profile.NewBuilder(h.Plan, profile.Options{Symbols: symbols, Labels: o.Labels, Timeline: o.Timeline, Prefetch: true})
		return withKernelID(h, input, builder.Add)
	})
	if err != nil {
		return nil, err
	}
	run.Command, run.Elapsed = summary.Command, int64(summary.Elapsed)
	for _, w := range summary.Warnings {
		run.Findings = append(run.Findings, profile.Finding{Rule: w.Rule, Severity: profile.Warning, Events: w.Events, Message: w.Message})
	}
	p := builder.Finish(run)
	if !summary.Start.IsZero() {
		p.Pprof.TimeNanos = summary.Start.UnixNano()
	} else if info, err := input.Stat(); err == nil && info.Mode().IsRegular() {
		p.Pprof.TimeNanos = info.ModTime().Add(-summary.Elapsed).UnixNano() // perf last wrote to it as the run ended
	}
	Finish(p, FinishOptions{Machine: machine, Topdown: o.Topdown})
	return p, nil
}
