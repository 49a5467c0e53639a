package result

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/audit"
	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/counts/foreign"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
)

// An Input is the content of a file to check: a profile's runs, or another tool's table.
type Input struct {
	// CPU and SMT are what the file says of its machine. A table can only imply SMT.
	CPU string
	SMT *bool

	runs  []profile.Run
	table *counts.Table
}

// ReadFile reads a profile or a table. The path "-" is standard input.
func ReadFile(path string) (*Input, error) {
	f, name := os.Stdin, "standard input"
	if path != "-" {
		var err error
		if f, err = os.Open(path); err != nil {
			return nil, fmt.Errorf("%w; name a profile or a table of counts", err)
		}
		defer f.Close()
		name = path
	}
	in, err := read(f)
	if err != nil {
		return nil, fmt.Errorf("cannot check %s: %w", name, err)
	}
	return in, nil
}

func read(f *os.File) (*Input, error) {
	r := bufio.NewReader(f)
	head, _ := r.Peek(64) // an error comes back with the next read
	if isProfile(head) {
		return readProfile(r)
	}
	content, size, err := sized(f, r)
	switch {
	case err != nil:
		return nil, err
	case size > foreign.MaxSize:
		return nil, foreign.ErrTooLarge
	}
	table, err := foreign.Read(content)
	if err != nil {
		return nil, err
	}
	in := &Input{CPU: table.CPU, table: table}
	if slices.ContainsFunc(table.Counts, func(c counts.Count) bool { return counts.NeedsSMT(c.Name) }) {
		in.SMT = new(true)
	}
	return in, nil
}

// sized finds the size of f before any of it is parsed. A pipe tells it only by being read.
func sized(f *os.File, r io.Reader) (content io.Reader, size int64, err error) {
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		return r, info.Size(), nil
	}
	data, err := io.ReadAll(io.LimitReader(r, foreign.MaxSize+1))
	return bytes.NewReader(data), int64(len(data)), err
}

// isProfile knows gzip, perf.data (for its advice) and the sample type that starts an unpacked profile.
func isProfile(head []byte) bool {
	return bytes.HasPrefix(head, []byte{0x1f, 0x8b}) || bytes.HasPrefix(head, []byte("PERFILE2")) ||
		len(head) > 2 && head[0] == 0x0a && head[2] == 0x08
}

func readProfile(r io.Reader) (*Input, error) {
	p, err := profile.Read(r)
	if err != nil {
		return nil, err
	}
	if tally.IsDifference(p) {
		return nil, errors.New("it is the difference of two profiles, which holds no counts; check each of the two")
	}
	if len(p.Runs) == 0 {
		return nil, errors.New("it is a profile of another tool, which holds no counts to check; use hwprof record or hwprof import")
	}
	cpu, smt := tally.RecordedOn(p)
	return &Input{CPU: cpu, SMT: smt, runs: p.Runs}, nil
}

// Table returns the input's counts, as taken on machine m.
func (in *Input) Table(m *event.Machine) *counts.Table {
	if in.table == nil {
		return counts.FromRuns(in.runs, m)
	}
	in.table.Identify(m)
	return in.table
}

// Notes returns what was noted while recording, which today's rules cannot work out again.
func (in *Input) Notes() []profile.Finding {
	return slices.DeleteFunc(finding.OfProfile(in.runs), finding.From(audit.Rules...))
}
