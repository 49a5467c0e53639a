package simulate

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/record"
)

// sampleDump has main call leaf from two places, and other call it too.
const sampleDump = `# callgrind format
version: 1
cmd:  sh -c echo
positions: instr
events: Bi
totals: 1
part: 2

desc: Trigger: --dump-before=execve

positions: instr
events: Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw Bc Bcm Bi Bim
summary: 99

ob=(1) /absent/my app
fl=(1) app.c
fn=(1) main
0x10 2 0 0 0 0 0 9 0 0 1 0 2 1
cfn=(2) leaf'main
calls=1 0x100 
0x14 3000 30
cfn=(2)
calls=1 0x100 
0x18 1000 10
cob=(2) ???
cfn=(3) shared
calls=1 0x5000 
0x1c 5

fn=(2)
0x100 4000 40
cob=(2)
cfn=(3)
calls=1 0x5000 
0x104 2

ob=(2)
fn=(3)
0x5000 7

totals: 4009 40 0 0 0 0 9 0 0 1 0 2 1
`

// chainsOf returns the instructions by call chain, in the files' own addresses.
func chainsOf(d *dump) map[string]uint64 {
	chains := map[string]uint64{}
	c := collector{counted: []quantity{instructions}, callers: true, yield: func(r record.Record) {
		if s, ok := r.(*record.Sample); ok {
			var words []string
			for i, address := range s.Callchain {
				words = append(words, fmt.Sprintf("%x", uint32(address)-uint32(min(i, 1))))
			}
			if s.Truncated {
				words = append(words, "cut")
			}
			chains[strings.Join(words, " ")] += s.Period * (1 + s.Repeats)
		}
	}}
	c.emit(d, 1, newLayout(time.Time{}))
	return chains
}

func TestReadDump(t *testing.T) {
	d, err := readDump([]byte(sampleDump), instructions)
	if err != nil {
		t.Fatal(err)
	}
	if want := (costs{instructions: 4009, loads: 40, branches: 3, branchMiss: 1}); d.total != want || d.trigger != "execve" {
		t.Errorf("total %v and trigger %q", d.total, d.trigger)
	}
	if leaf, shared := d.contexts[1], d.contexts[2]; leaf.function != "leaf" || leaf.object != "/absent/my app" || shared.object != unknownObject {
		t.Errorf("contexts %+v and %+v", leaf, shared)
	}
	want := map[string]uint64{"10": 2, "100 14": 3000, "100 18": 1000, "5000 cut": 7}
	if got := chainsOf(d); !reflect.DeepEqual(got, want) {
		t.Errorf("chains %v, want %v", got, want)
	}
}

// Callgrind writes this for a call that was interrupted by the signal in whose handler it dumps.
func TestNegativeCallCost(t *testing.T) {
	d, err := readDump([]byte(strings.Replace(sampleDump, "0x18 1000 10", "0x18 18446744073709440576 18446744073709522584", 1)), instructions)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := chainsOf(d), (map[string]uint64{"10": 2, "100 14": 4000, "5000 cut": 7}); !reflect.DeepEqual(got, want) {
		t.Errorf("chains %v, want %v", got, want)
	}
}

func TestDamagedDumps(t *testing.T) {
	for end := range len(sampleDump) {
		// The command line above mimics a whole dump, which is then one whose totals are wrong.
		if _, err := readDump([]byte(sampleDump[:end])); err == nil {
			t.Fatalf("the first %d bytes were accepted", end)
		}
	}
	if _, err := readDump([]byte(strings.TrimSuffix(sampleDump, "\n"))); !errors.Is(err, errCutShort) {
		t.Errorf("without its last byte: %v", err)
	}
	for _, test := range [][3]string{
		{"0x100 4000", "0x100 4001", "do not add up"},
		{"0x100 4000", "0x100 4o00", "bad number"},
		{"0x100 4000", "0x100 99999999999999999999", "impossible count"},
		{"0x100 4000", "+4 4000", "unknown syntax"},
		{"0x5000 7", "0x5000 7" + strings.Repeat(" 0", 13), "more numbers than events"},
		{"fn=(1) main\n", "", "outside any function"},
		{"cfn=(2) leaf'main\n", "", "no function"},
	} {
		if _, err := readDump([]byte(strings.Replace(sampleDump, test[0], test[1], 1))); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%q for %q: got %v, want %q", test[1], test[0], err, test[2])
		}
	}
}

// TestAnyCallGraph writes dumps with cycles and shared callees. Each
// instruction must keep its count, and every chain must follow real calls.
func TestAnyCallGraph(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		contexts := rapid.IntRange(1, 8).Draw(t, "contexts")
		text := "\npositions: instr\nevents: Dw Ir\n"
		named := map[int]bool{}
		name := func(i int) string {
			if named[i] {
				return fmt.Sprintf("(%d)", i)
			}
			named[i] = true
			return fmt.Sprintf("(%d) f%d'caller%d", i, i/2, i) // two contexts for each function
		}
		// An address is a function's number and a digit.
		own, calls, total := map[string]uint64{}, map[[2]string]bool{}, uint64(0)
		for i := range contexts {
			text += "fn=" + name(i) + "\n"
			for digit := range rapid.IntRange(0, 4).Draw(t, "lines") {
				address, n := fmt.Sprintf("%d%d", i/2+1, digit), rapid.Uint64Range(0, 1<<40).Draw(t, "count")
				if callee := rapid.IntRange(-4, contexts-1).Draw(t, "callee"); callee >= 0 {
					text += "cfn=" + name(callee) + "\ncalls=1 0x0 \n"
					calls[[2]string{address, fmt.Sprint(callee/2 + 1)}] = true
				} else if total += n; n > 0 {
					own[address] += n
				}
				text += fmt.Sprintf("0x%s 0 %d\n", address, n)
			}
		}
		d, err := readDump(fmt.Appendf(nil, "%stotals: 0 %d\n", text, total), instructions)
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]uint64{}
		for chain, n := range chainsOf(d) {
			frames := strings.Fields(strings.TrimSuffix(chain, " cut"))
			got[frames[0]] += n
			for i := 1; i < len(frames); i++ {
				if !calls[[2]string{frames[i], frames[i-1][:1]}] {
					t.Fatalf("%s does not call %s in\n%s", frames[i], frames[i-1], text)
				}
			}
		}
		if !reflect.DeepEqual(got, own) {
			t.Fatalf("got %v, want %v from\n%s", got, own, text)
		}
	})
}

func TestThinCountsLoseOnlyTheirCallers(t *testing.T) {
	const thin = 30_000
	var text strings.Builder
	text.WriteString("\npositions: instr\nevents: Ir\nfn=(1) main\ncfn=(2) leaf\ncalls=1 0x0\n0x1 1\nfn=(2)\n0x2 500\n")
	for i := range thin {
		fmt.Fprintf(&text, "0x%x 1\n", 16+i)
	}
	d, err := readDump(fmt.Appendf(nil, "%stotals: %d\n", &text, 500+thin), instructions)
	if err != nil {
		t.Fatal(err)
	}
	if chains := chainsOf(d); len(chains) != 1+thin || chains["2 1"] != 500 || chains["10 cut"] != 1 {
		t.Errorf("%d chains, %d in the heavy one, %d in a thin one", len(chains), chains["2 1"], chains["10 cut"])
	}
}

func FuzzReadDump(f *testing.F) {
	f.Add([]byte(sampleDump))
	f.Add([]byte("\npositions: instr\nevents: Ir\nfn=a\ncfn=b\ncalls=\n0x1 1\n0x2 9\nfn=b\ncfn=a\ncalls=\n0x3 1\ntotals: 9\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		readLog(string(content))
		d, err := readDump(content, instructions)
		if err != nil {
			return
		}
		var total uint64
		for _, n := range chainsOf(d) {
			total += n
		}
		if total != d.total[instructions] {
			t.Errorf("the chains hold %d of %d", total, d.total[instructions])
		}
	})
}
