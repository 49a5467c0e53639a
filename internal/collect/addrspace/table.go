package addrspace

import (
	"slices"

	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/sampler/record"
)

// A Process is one program image: exec makes a new one.
type Process struct {
	Space
	PID     int32
	Name    string
	threads map[int32]*Thread
	running int
	execed  bool
}

// HasThreads reports whether more than one of its threads is alive.
func (p *Process) HasThreads() bool { return p.running > 1 }

// A Thread is a task of the kernel.
type Thread struct {
	Process *Process
	TID     int32
	Name    string
	ended   bool
	cpus    cpuSet // where it has been sampled since the last census
}

// lingering is how many ended threads are remembered. The kernel reports an
// exit before it has finished with the thread, so samples may follow it.
const lingering = 256

// A Table holds the processes that exist at one moment of a recording.
type Table struct {
	Kernel Space

	symbols   *symfile.Symbolizer
	files     map[*symfile.File]bool // true if opened since TakeUnused
	processes map[int32]*Process
	threads   map[int32]*Thread
	ended     []*Thread
	versions  uint64
	census    censusTally
}

// NewTable returns an empty table, which opens code through symbols.
func NewTable(symbols *symfile.Symbolizer) *Table {
	t := &Table{
		symbols: symbols, files: map[*symfile.File]bool{},
		processes: map[int32]*Process{}, threads: map[int32]*Thread{}, census: censusTally{dropped: map[string]bool{}},
	}
	t.changed(&t.Kernel)
	return t
}

// Apply brings the table up to date with a record.
func (t *Table) Apply(r record.Record) {
	switch r := r.(type) {
	case *record.Mmap:
		t.mmap(r)
	case *record.Comm:
		t.comm(r)
	case *record.Fork:
		t.fork(r)
	case *record.Exit:
		t.exit(r)
	}
}

// AssumeKernel gives the kernel the upper half of the addresses, unless a record has said where it is.
func (t *Table) AssumeKernel() {
	if len(t.Kernel.Code) == 0 {
		const half = 1 << 63 // also the offset, so that an address in it prints as itself
		t.mmap(&record.Mmap{PID: -1, Kernel: true, Path: "[kernel.kallsyms]", Start: half, Len: half - 1, Offset: half})
	}
}

// Thread returns a thread, and adds one if no PERF_RECORD_FORK or _COMM has announced it.
func (t *Table) Thread(pid, tid int32) *Thread {
	if thread := t.threads[tid]; thread != nil && thread.Process.PID == pid {
		return thread
	}
	process := t.process(pid)
	return t.addThread(process, tid, process.Name)
}

func (t *Table) process(pid int32) *Process {
	if process := t.processes[pid]; process != nil {
		return process
	}
	return t.replaceProcess(pid)
}

func (t *Table) replaceProcess(pid int32) *Process {
	if old := t.processes[pid]; old != nil {
		for _, thread := range old.threads {
			t.remove(thread)
		}
	}
	process := &Process{PID: pid, threads: map[int32]*Thread{}}
	t.changed(&process.Space)
	t.processes[pid] = process
	return process
}

func (t *Table) addThread(process *Process, tid int32, name string) *Thread {
	thread := &Thread{Process: process, TID: tid, Name: name}
	old := t.threads[tid]
	t.threads[tid], process.threads[tid] = thread, thread
	process.running++
	t.census.threads++
	if old != nil {
		t.remove(old)
	}
	return thread
}

// remove forgets a thread, and its process with the last one. Their ids may have new owners by now.
func (t *Table) remove(thread *Thread) {
	process := thread.Process
	if !thread.ended {
		thread.ended = true
		process.running--
	}
	if t.threads[thread.TID] == thread {
		delete(t.threads, thread.TID)
	}
	if process.threads[thread.TID] == thread {
		delete(process.threads, thread.TID)
	}
	if len(process.threads) == 0 && t.processes[process.PID] == process {
		delete(t.processes, process.PID)
	}
}

func (t *Table) changed(space *Space) {
	t.versions++
	space.Version = t.versions
}

func (t *Table) mmap(r *record.Mmap) {
	m := &Mapping{Start: r.Start, End: r.Start + r.Len, Origin: symfile.Mapping{
		PID: max(int(r.PID), 0), Path: r.Path, BuildID: r.BuildID, Inode: r.Inode, Time: r.Date,
		Start: r.Start, Len: r.Len, Offset: r.Offset, Kernel: r.Kernel,
	}}
	if m.End < m.Start {
		m.End = 1<<64 - 1
	}
	if m.End == m.Start {
		return
	}
	space := &t.Kernel
	if !r.Kernel {
		space = &t.process(r.PID).Space
	}
	if !r.Executable && !r.Kernel {
		space.Data = space.Data.insert(m)
		return
	}
	m.File = t.open(m.Origin)
	m.Main = len(space.Code) == 0 && !r.Kernel
	t.insertCode(space, m)
	t.changed(space)
}

func (t *Table) comm(r *record.Comm) {
	if r.Exec {
		before := t.threads[r.TID]
		t.replaceProcess(r.PID).execed = true
		if before != nil { // the same task goes on
			t.Thread(r.PID, r.TID).cpus = before.cpus
			t.census.threads--
		}
	}
	thread := t.Thread(r.PID, r.TID)
	thread.Name = r.Name
	if r.PID == r.TID || thread.Process.Name == "" {
		thread.Process.Name = r.Name
	}
}

func (t *Table) fork(r *record.Fork) {
	var name string
	if parent := t.threads[r.ParentTID]; parent != nil {
		name = parent.Name
	}
	if r.PID == r.ParentPID {
		t.addThread(t.process(r.PID), r.TID, name)
		return
	}
	parent, child := t.processes[r.ParentPID], t.replaceProcess(r.PID)
	if parent != nil {
		child.Name, child.Code, child.Data = name, t.inherit(parent.Code, r.PID), slices.Clone(parent.Data)
	}
	t.addThread(child, r.TID, name)
}

func (t *Table) exit(r *record.Exit) {
	thread := t.threads[r.TID]
	if thread == nil || thread.ended {
		return
	}
	thread.ended = true
	process := thread.Process
	process.running--
	if process.execed && len(process.Code) == 0 {
		t.census.dropped[process.Name] = true
	}
	t.ended = append(t.ended, thread)
	if len(t.ended) > lingering {
		t.remove(t.ended[0])
		t.ended[0], t.ended = nil, t.ended[1:]
	}
}

// Running lists the processes that have a thread that has not ended.
func (t *Table) Running() (pids []int) {
	for pid, process := range t.processes {
		if process.running > 0 {
			pids = append(pids, int(pid))
		}
	}
	slices.Sort(pids)
	return pids
}
