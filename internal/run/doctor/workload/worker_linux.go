//go:build amd64 || arm64

package workload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"reflect"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A request with a name prepares that workload on a CPU; one without runs it.
type request struct {
	Name Name
	CPU  int
}

type reply struct {
	Error string
	// Where the worker has its copy of our code, and its watched variable.
	Anchor, Watched uintptr
}

func anchor() uintptr { return reflect.ValueOf(smallPages).Pointer() }

// Serve is the worker's side: it answers requests until they end.
func Serve(in io.Reader, out io.Writer) error {
	runtime.LockOSThread()
	requests, replies := json.NewDecoder(in), json.NewEncoder(out)
	prepared, run := map[Name]func(){}, func() {}
	serve := func(r request) (err error) {
		if r.Name == "" {
			run()
			return nil
		}
		if prepared[r.Name] == nil {
			if run, err = prepare(r.Name); err != nil {
				return err
			}
			prepared[r.Name] = run
		}
		run = prepared[r.Name]
		var cpus unix.CPUSet
		cpus.Set(r.CPU)
		return unix.SchedSetaffinity(0, &cpus)
	}
	for {
		var r request
		err := requests.Decode(&r)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		answer := reply{Anchor: anchor(), Watched: uintptr(unsafe.Pointer(&watched))}
		if err := serve(r); err != nil {
			answer.Error = err.Error()
		}
		if err := replies.Encode(answer); err != nil {
			return err
		}
	}
}

// A Worker is a process that runs workloads on request, and sleeps between them.
type Worker struct {
	cmd     *exec.Cmd
	in      io.WriteCloser
	replies *json.Decoder
	last    reply
}

// Start takes a command of this same executable that calls Serve.
func Start(cmd *exec.Cmd) (*Worker, error) {
	// Keep the runtime's own work out of the counts.
	cmd.Env = append(cmd.Environ(), "GOGC=off", "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	err := cmp.Or(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the process for the workloads: %w", err)
	}
	w := &Worker{cmd: cmd, in: in, replies: json.NewDecoder(out)}
	if err := w.ask(request{}); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Worker) ask(r request) error {
	err := json.NewEncoder(w.in).Encode(r)
	if err == nil {
		err = w.replies.Decode(&w.last)
	}
	switch {
	case err != nil:
		return fmt.Errorf("the process for the workloads has ended (%w); it needs about 100 MiB of memory", err)
	case w.last.Error != "":
		return fmt.Errorf("cannot prepare the workload %s: %s", r.Name, w.last.Error)
	}
	return nil
}

// Prepare makes a workload ready to run on one CPU.
func (w *Worker) Prepare(name Name, cpu int) error { return w.ask(request{name, cpu}) }

// Run runs the prepared workload once, and returns when it is over.
func (w *Worker) Run() error { return w.ask(request{}) }

// PID is the process to measure.
func (w *Worker) PID() int { return w.cmd.Process.Pid }

// Watched is the address of the 8 bytes that Write writes.
func (w *Worker) Watched() uint64 { return uint64(w.last.Watched) }

// InLoop reports whether an address in the worker lies in a workload's loop.
func (w *Worker) InLoop(name Name, address uint64) bool {
	return strings.HasSuffix(runtime.FuncForPC(w.own(address)).Name(), "/workload."+name.loop())
}

// PastLoad returns how many bytes an address in Chase's loop lies after the start of the load that misses.
func (w *Worker) PastLoad(address uint64) uint64 {
	return uint64(w.own(address) - runtime.FuncForPC(w.own(address)).Entry())
}

// own returns where this process has the code at an address in the worker.
func (w *Worker) own(address uint64) uintptr { return uintptr(address) - w.last.Anchor + anchor() }

// Close ends the process.
func (w *Worker) Close() {
	_ = w.in.Close()
	_ = w.cmd.Wait() // a failure has shown in a request
}
