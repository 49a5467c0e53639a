package annotate

import (
	"bytes"
	"debug/elf"
	"math/bits"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	clockPeriod = 1_000_000
	onTheHeap   = 0x7f00_0000_0000
	// secret is in every register that is no part of an address.
	secret = 0x5ec2e75ec2e7
)

// A worker is a thread that waits in the first atomic of a function.
type worker struct {
	function string // part of its symbol
	global   string // part of the symbol of what it counts in; "" for the heap
	offset   uint64
}

// sideBySide makes the samples that a clock would take of a real program's workers, each on its own CPU.
func sideBySide(t *testing.T, source string, workers ...worker) *profile.Profile {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("only on amd64 do registers give addresses")
	}
	exe := testenv.BuildOnce(t, "sharing/"+source)
	file := symtest.Open(t, exe)
	symbols, _ := file.Symbols()
	var bias uint64
	if file.Type == elf.ET_DYN {
		bias = 0x5555_5555_0000
	}
	addressOf := func(part string, kind elf.SymType) uint64 {
		i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) == kind && strings.Contains(" "+s.Name+" ", part) })
		if i < 0 {
			t.Fatalf("%s has no symbol with %q", source, part)
		}
		return symbols[i].Value
	}
	b := profile.NewBuilder(&event.Plan{
		Events: []event.Event{{Name: "cpu-clock", Unit: "nanoseconds", Attrs: []int{0}}},
		Attrs:  []event.Attr{{Clock: true, User: true, Period: clockPeriod}},
	}, profile.Options{})
	b.Annotate(func(p *profile.Profile, held Binaries) { Run(p, held, Blame, Fields, Sharing) })
	text := file.Progs[slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 })]
	b.Add(&record.Mmap{PID: 1, TID: 1, Executable: true, Path: exe, Start: bias + text.Vaddr, Len: text.Memsz, Offset: text.Off})

	files := symfile.New(symfile.Options{})
	defer files.Close()
	code := insn.Open(files.Open(symfile.Mapping{Path: exe}))
	var samples []*record.Sample
	for i, w := range workers {
		f := code.Function(addressOf(w.function, elf.STT_FUNC))
		atomic := f.Insts[slices.IndexFunc(f.Insts, func(in insn.Inst) bool { return in.Kind == insn.Atomic })]
		addr := onTheHeap + w.offset
		if w.global != "" {
			addr = bias + addressOf(w.global, elf.STT_OBJECT) + w.offset
		}
		s := &record.Sample{PID: 1, TID: int32(i + 1), CPU: int32(i), Mode: record.ModeUser, IP: bias + atomic.End(), Period: clockPeriod}
		setRegisters(s, atomic.Mem, addr)
		samples = append(samples, s)
	}
	for tick := range uint64(100) {
		for i, s := range samples {
			s.Time = (tick+1)*clockPeriod + uint64(i)
			b.Add(s)
		}
	}
	return b.Finish(profile.Run{})
}

// setRegisters gives a sample the registers with which an operand is at an address.
func setRegisters(s *record.Sample, m insn.Mem, addr uint64) {
	// As in asm/perf_regs.h: ax bx cx dx si di bp sp ip, and from 16 on r8 to r15.
	byDWARF := []int{0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23}
	const ip = 8
	s.RegsMask = 0xff01ff
	s.Regs = slices.Repeat([]uint64{secret}, bits.OnesCount64(s.RegsMask))
	set := func(number int, value uint64) { s.Regs[bits.OnesCount64(s.RegsMask&(1<<number-1))] = value }
	set(ip, s.IP)
	addr -= uint64(m.Disp)
	if m.Index != insn.NoReg {
		set(byDWARF[m.Index], 3)
		addr -= 3 * uint64(m.Scale)
	}
	set(byDWARF[m.Base], addr)
	s.Callchain = []uint64{record.ContextUser, s.IP}
}

func TestFalseSharingNamesTheDataAndItsPadding(t *testing.T) {
	const c, cpp, rust, golang = "sharing.c", "sharing.cc", "sharing.rs", "gosharing/main.go"
	for name, test := range map[string]struct {
		source      string
		first, next worker
		want        []string // nil for no finding
	}{
		"C fields":     {c, worker{" send ", "", 16}, worker{" receive ", "", 24}, []string{"meter.sent and meter.received lie", "Put `char pad[128];` between them."}},
		"C global":     {c, worker{" add ", " stats ", 0}, worker{" add ", " stats ", 8}, []string{"stats.a and stats.b lie", "`char pad[128];` between"}},
		"C array":      {c, worker{" add ", " slots ", 0}, worker{" add ", " slots ", 8}, []string{"slots[0] and slots[1] lie", "each element of slots in a struct that ends in `char pad[128];`"}},
		"C objects":    {c, worker{" send ", "", 0}, worker{" send ", "", 32}, []string{"meter.sent of two neighbouring objects", "at the end of meter."}},
		"C untyped":    {c, worker{" add ", "", 0}, worker{" add ", "", 24}, []string{"Two values 24 bytes apart", "each in a struct that ends in `char pad[128];`"}},
		"C two lines":  {c, worker{" send ", "", 56}, worker{" receive ", "", 64}, nil},
		"C same bytes": {c, worker{" send ", "", 0}, worker{" send ", "", 0}, nil},
		"C++ fields": {
			cpp, worker{"4sendIN3net5Meter", "", 0}, worker{"7receiveIN3net5Meter", "", 8},
			[]string{"net::Meter.sent and net::Meter.received lie", "(atomic at sharing.cc:19, atomic at sharing.cc:22)", "Declare both `alignas(128)`."},
		},
		"C++ global":  {cpp, worker{"4sendIN3net5Meter", "3net5stats", 0}, worker{"7receiveIN3net5Meter", "3net5stats", 8}, []string{"net::stats.sent and net::stats.received lie"}},
		"C++ objects": {cpp, worker{"_Z3hit", "", 0}, worker{"_Z3hit", "", 16}, []string{"net::Slot.hits of two", "Declare the type net::Slot `alignas(128)`."}},
		"Rust fields": {
			rust, worker{"7sharing4send", "", 0}, worker{"7sharing7receive", "", 8},
			[]string{"sharing::Meter.sent and sharing::Meter.received lie", "atomic at sharing.rs:", "#[repr(align(128))] struct Padded<T>(T);"},
		},
		"Rust global": {rust, worker{"7sharing3add", "5STATS", 0}, worker{"7sharing3add", "5STATS", 8}, []string{"sharing::STATS.sent and sharing::STATS.received lie", "Padded<T>"}},
		"Rust behind a count": {
			rust, worker{"7sharing4hold", "", 0}, worker{"7sharing4send", "", 16},
			[]string{".strong and sharing::Meter.sent lie", "Give sharing::Meter the attribute `#[repr(align(128))]`."},
		},
		"Rust library": {rust, worker{"7sharing4hold", "", 0}, worker{"7sharing7observe", "", 8}, []string{"ArcInner<sharing::Meter> is the library's type, and cannot be padded"}},
		"Go fields":    {golang, worker{" main.send ", "", 0}, worker{" main.receive ", "", 8}, []string{"main.meter.sent and main.meter.received lie", "atomic at main.go:", "`_ [128]byte` between"}},
		"Go global":    {golang, worker{" main.add ", " main.stats ", 0}, worker{" main.add ", " main.stats ", 8}, []string{"main.stats.sent and main.stats.received lie", "`_ [128]byte` between"}},
		"Go slice":     {golang, worker{" main.hit ", "", 0}, worker{" main.hit ", "", 16}, []string{"main.slot.hits of two", "Add `_ [128]byte` at the end of main.slot."}},
	} {
		t.Run(name, func(t *testing.T) {
			p := sideBySide(t, test.source, test.first, test.next)
			var messages []string
			for _, f := range p.Runs[0].Findings {
				if f.Rule == "false-sharing" {
					messages = append(messages, f.Message)
				}
			}
			if len(messages) != min(len(test.want), 1) {
				t.Fatalf("the findings are %q", messages)
			}
			for _, part := range test.want {
				if !strings.Contains(messages[0], part) {
					t.Errorf("%s\nlacks %s", messages[0], part)
				}
			}
		})
	}
}

func TestSharedLinesKeepTheTotalAndNoRegister(t *testing.T) {
	p := sideBySide(t, "sharing.c", worker{" send ", "", 0}, worker{" receive ", "", 8})
	var total, contested int64
	for _, s := range p.Pprof.Sample {
		total += s.Value[0]
		if _, ok := fields.SharedOf(s); ok {
			contested += s.Value[0]
		}
	}
	if total != 200*clockPeriod || contested < 180*clockPeriod {
		t.Errorf("%d ns in all and %d contested, want 200 ms and nearly all", total, contested)
	}
	if dump := []byte(p.Pprof.String()); bytes.Contains(dump, []byte("5ec2e7")) || bytes.Contains(dump, []byte("104191198413543")) {
		t.Errorf("the profile holds a register:\n%s", dump)
	}
}
