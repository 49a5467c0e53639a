package simulate

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hwprof/hwprof/sampler/event"
)

// Options say what to simulate.
type Options struct {
	Specs []event.Spec // none for every event
	// Metrics add their events to Specs, where the simulator has them all.
	Metrics []Metric
	// Cache is the value of --cache. Root holds the sysfs that tells the rest.
	Cache string
	Root  fs.FS
	// Callers asks for call chains, where callgrind's are right.
	Callers bool
}

// A Metric is the events that a metric's formula needs.
type Metric struct {
	Name   string
	Events []string
}

// A Simulator runs programs with one choice of events and caches.
type Simulator struct {
	plan    *event.Plan
	counted []quantity // by attr
	caches  geometry
	callers bool
}

// New checks the options. It does not need valgrind yet.
func New(o Options) (*Simulator, error) {
	specs, metricErr := withMetrics(o.Specs, o.Metrics)
	plan, counted, eventErr := planEvents(specs)
	caches, remarks, cacheErr := chooseCaches(o.Root, o.Cache)
	if err := errors.Join(eventErr, metricErr, cacheErr); err != nil {
		return nil, err
	}
	s := &Simulator{plan, counted, caches, o.Callers}
	notes := []event.Note{{Rule: "simulated", Message: s.omissions()}}
	if s.uses(cacheModel) {
		for _, remark := range remarks {
			notes = append(notes, event.Note{Rule: "cache-geometry", Message: remark})
		}
	}
	plan.Notes = append(notes, plan.Notes...)
	return s, nil
}

// Plan returns the plan for a profile builder, with notes on the model.
func (s *Simulator) Plan() *event.Plan { return s.plan }

// Caches returns the geometry as --cache takes it, or "" if no event needs one.
func (s *Simulator) Caches() string {
	if !s.uses(cacheModel) {
		return ""
	}
	return s.caches.String()
}

func (s *Simulator) uses(model string) bool {
	return slices.ContainsFunc(s.counted, func(q quantity) bool { return quantities[q].model == model })
}

func (s *Simulator) omissions() string {
	text := "These counts come from valgrind's model, not from this CPU, and leave out the kernel and speculation."
	if s.uses(cacheModel) {
		text += " The model has no prefetchers, no middle cache level and no TLB, and threads take turns on one core."
	}
	if s.uses(branchModel) {
		text += " It counts conditional and indirect branches only, and predicts them worse than a recent CPU."
	}
	return text
}

// arguments returns valgrind's arguments for a command whose program is at path.
func (s *Simulator) arguments(path string, command []string) []string {
	args := []string{
		"--tool=callgrind", "--command-line-only=yes", "--trace-children=yes", "--vgdb=no",
		"--fair-sched=try", // or a thread that spins may starve the one that it waits for
		"-v", "-v",         // logs where each file is loaded
		"--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--demangle=no", "--separate-recs=1",
	}
	for _, model := range []string{cacheModel, branchModel} {
		if s.uses(model) {
			args = append(args, "--"+model+"=yes")
		}
	}
	for i, c := range s.caches {
		args = append(args, fmt.Sprintf("--%s=%d,%d,%d", levels[i].option, c.size, c.ways, c.line))
	}
	for _, function := range slices.Concat(forkFunctions, execFunctions, []string{goSignalHandler}) {
		args = append(args, "--dump-before="+function)
	}
	if s.callers && !isGoProgram(path) {
		args = append(args, fmt.Sprintf("--separate-callers=%d", exactCallers))
	}
	return append(append(args, "--"), command...)
}

func isGoProgram(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return hasGoRuntime(file)
}
