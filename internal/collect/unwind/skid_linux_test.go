package unwind

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler/record"
)

// A moment is a tracee's state before one instruction.
type moment struct {
	general, stack []uint64
	sp             uint64
}

// preciseSample returns the sample of an event at ip whose interrupt comes now, with the registers of a moment.
// The stack is copied from their sp, but as it is now: see perf_output_sample_ustack.
func (p *tracee) preciseSample(ip uint64, registers moment) (*record.Sample, []uint64) {
	s, chain := p.sample(true)
	s.IP, s.Exact, s.Stack = ip, true, p.read(registers.sp, 24<<10)
	s.RegsMask, s.Regs = perfsys.GeneralRegsMask("amd64"), slices.Clone(registers.general)
	s.Regs[amd64.perf.pc] = ip
	return s, chain
}

// A score counts stacks by whether they have the true functions, say that they lack some, or mislead.
type score struct{ right, marked, wrong int }

func (s *score) add(u *Unwinder, got, want []uint64) {
	sameFunction := func(a, b uint64) bool { return u.cache.at(a).function() == u.cache.at(b).function() }
	switch {
	case isMarked(got):
		s.marked++
	case slices.EqualFunc(got, want, sameFunction):
		s.right++
	default:
		s.wrong++
	}
}

// Every instruction is taken for a precise event, whose interrupt comes up to 32 instructions later. IBS and
// older PEBS give the interrupt's registers. Adaptive PEBS gives those just after the instruction (adaptive_pebs_save_regs).
func TestSkidFromEveryInstruction(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("only amd64 has precise samples with stacks")
	}
	for _, b := range builds[:3] {
		t.Run(b.name, func(t *testing.T) {
			exe := testenv.Build(t, b.source, append(strings.Fields(b.flags), "-no-pie", "-Wl,-z,lazy")...)
			p, recurses := trace(t, "walk", exe), symbolAddress(t, exe, "recurses")
			var u Unwinder
			var history []moment
			var ofInterrupt, ofEvent score
			for running := true; running; running = p.step() {
				s, chain := p.sample(true)
				now := moment{p.general, u.appendUser(nil, s, chain, s.IP, p.space), p.sp} // TestEveryInstruction checks that stack
				history = append(history, now)
				for _, skid := range []int{1, 2, 4, 8, 16, 32} {
					i := len(history) - 1 - skid
					if i < 0 || u.cache.at(history[i].stack[0]).function() == recurses { // nothing tells how deep that was
						continue
					}
					want := history[i].stack
					s, chain := p.preciseSample(want[0], now)
					ofInterrupt.add(&u, u.appendUser(nil, s, chain, s.IP, p.space), want)
					s, chain = p.preciseSample(want[0], history[i+1])
					ofEvent.add(&u, u.appendUser(nil, s, chain, s.IP, p.space), want)
				}
			}
			for registers, s := range map[string]score{"interrupt": ofInterrupt, "event": ofEvent} {
				t.Logf("with the registers of the %s: %+v", registers, s)
				if all := s.right + s.marked + s.wrong; all < 500 || s.wrong > all/50 || s.right < all*85/100 {
					t.Errorf("over 2%% of the stacks are wrong, or under 85%% right")
				}
			}
		})
	}
}
