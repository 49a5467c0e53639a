package fakekernel

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
)

func TestRefusals(t *testing.T) {
	type attr = unix.PerfEventAttr
	raw := func(config uint64) attr { return attr{Type: unix.PERF_TYPE_RAW, Config: config} }
	sampled := func(a attr) attr { a.Sample = 100_003; return a }
	callStack := attr{Sample: 100_003, Sample_type: unix.PERF_SAMPLE_BRANCH_STACK, Branch_sample_type: unix.PERF_SAMPLE_BRANCH_CALL_STACK}
	const retiring, l1Miss = 0x8000, 0x8d1
	for name, c := range map[string]struct {
		cpu   CPU
		group []attr // the last is the one in question
		want  error
	}{
		"slots":                       {IceLakeX(), []attr{raw(slotsCode)}, nil},
		"slots in a guest":            {IceLakeGuest(), []attr{raw(slotsCode)}, unix.EINVAL},
		"a metric behind slots":       {IceLakeX(), []attr{raw(slotsCode), raw(retiring)}, nil},
		"a metric alone":              {IceLakeX(), []attr{raw(retiring)}, unix.EINVAL},
		"a metric, sampled":           {IceLakeX(), []attr{raw(slotsCode), sampled(raw(retiring))}, unix.EINVAL},
		"a metric behind samples":     {IceLakeX(), []attr{sampled(raw(slotsCode)), raw(retiring)}, unix.EINVAL},
		"four loads in a group":       {SapphireRapids(), []attr{raw(l1Miss), raw(l1Miss), raw(l1Miss), raw(l1Miss)}, nil},
		"five loads in a group":       {SapphireRapids(), []attr{raw(l1Miss), raw(l1Miss), raw(l1Miss), raw(l1Miss), raw(l1Miss)}, unix.EINVAL},
		"three loads with SMT":        {HaswellX(), []attr{raw(l1Miss), raw(l1Miss), raw(l1Miss)}, unix.EINVAL},
		"two events of counter 0":     {SapphireRapids(), []attr{raw(0x4a4), raw(0x8a4)}, unix.EINVAL},
		"L1 misses on a big core":     {LunarLake(), []attr{{Type: l1Misses.typ, Config: uint64(l1Misses.config)}}, nil},
		"L1 misses on a small core":   {LunarLake(), []attr{{Type: l1Misses.typ, Config: fakemachine.TypeAtom<<32 | uint64(l1Misses.config)}}, unix.ENOENT},
		"offcore in a guest":          {IceLakeGuest(), []attr{{Type: llcMisses.typ, Config: uint64(llcMisses.config)}}, unix.ENXIO},
		"a threshold of 17 bits":      {IceLakeX(), []attr{{Type: unix.PERF_TYPE_RAW, Config: 0x1cd, Ext1: 1 << 16}}, unix.EINVAL},
		"the same on an older kernel": {OnOlderKernel(), []attr{{Type: unix.PERF_TYPE_RAW, Config: 0x1cd, Ext1: 1 << 16}}, nil},
		"the other thread, as a user": {SkylakeX(), []attr{raw(0x20003c)}, unix.EACCES},
		"call stacks on Intel":        {SkylakeX(), []attr{callStack}, nil},
		"call stacks in a guest":      {IceLakeGuest(), []attr{callStack}, unix.EOPNOTSUPP},
		"call stacks on AMD":          {Zen4(true), []attr{callStack}, unix.EOPNOTSUPP},
		"call stacks on Arm":          {Neoverse(8), []attr{callStack}, unix.EOPNOTSUPP},
		"Arm without idle time":       {Neoverse(8), []attr{{Bits: unix.PerfBitExcludeIdle}}, unix.EOPNOTSUPP},
		"the register ds":             {SkylakeX(), []attr{{Sample_type: unix.PERF_SAMPLE_REGS_USER, Sample_regs_user: 1 << 12}}, unix.EINVAL},
		"the register x12":            {Neoverse(8), []attr{{Sample_type: unix.PERF_SAMPLE_REGS_USER, Sample_regs_user: 1 << 12}}, nil},
		"Apple with guests":           {AppleM1(), []attr{{}}, unix.EOPNOTSUPP},
		"Apple without guests":        {AppleM1(), []attr{{Bits: unix.PerfBitExcludeGuest}}, nil},
	} {
		k, leader := &Kernel{CPU: c.cpu, Paranoid: 2}, -1
		for i, a := range c.group {
			a.Bits |= unix.PerfBitExcludeKernel
			fd, err := k.Open(&a, 0, -1, leader, 0)
			if i == 0 {
				leader = fd
			}
			var want error
			if i == len(c.group)-1 {
				want = c.want
			}
			if !errors.Is(err, want) {
				t.Errorf("%s: event %d gives %v, want %v", name, i, err, want)
			}
		}
	}
}
