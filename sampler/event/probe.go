package event

import (
	"context"
	"errors"
	"sync"
	"syscall"
)

// Probe lets m ask the kernel what sysfs leaves open: whether a core that the catalog lacks has a generic
// event, or a guest has the slots counter. It does so when a plan first needs to know, by opening the event
// on the calling thread and closing it again. Host calls Probe; Describe does not, since its files may be
// another machine's.
func (m *Machine) Probe(ctx context.Context) {
	m.prober = &prober{open: trialOpener(ctx), answers: map[trial]error{}}
}

// A prober remembers the kernel's answers. A nil prober has no kernel to ask, and takes every event to exist.
type prober struct {
	open func(trial) error

	mu      sync.Mutex
	answers map[trial]error
}

// A trial is an event to open for counting in user space.
type trial struct {
	typ             uint32
	config, config1 uint64
	cpu             int // -1 for any
	excludeGuest    bool
}

func (p *prober) try(s draftAttr, config1 uint64) error {
	t := trial{typ: s.Type, config: s.Config, config1: config1, cpu: -1, excludeGuest: s.ExcludeGuest}
	if len(s.CPUs) > 0 {
		t.cpu = s.CPUs[0]
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	answer, asked := p.answers[t]
	if !asked {
		answer = p.open(t)
		p.answers[t] = answer
	}
	return answer
}

// lacks reports whether the kernel has no counter or code for a draft. Any other
// refusal, such as for lack of privilege, is left for the run to explain.
func (p *prober) lacks(s draftAttr) bool {
	if p == nil {
		return false
	}
	err := p.try(s, s.Config1)
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.EINVAL)
}

// ignoresConfig1 reports whether the kernel takes a config1 that the event's register could not hold.
func (p *prober) ignoresConfig1(s draftAttr) bool {
	return p != nil && p.try(s, ^uint64(0)) == nil
}
