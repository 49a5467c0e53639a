//go:build amd64 || arm64

package workload

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// Cachegrind counts the loops with its own decoder and its own branch predictor.
func TestLoopsDoWhatIsClaimed(t *testing.T) {
	const rounds, inside = 50_000, "HWPROF_UNDER_CACHEGRIND"
	if os.Getenv(inside) != "" {
		var self uintptr
		escaped = &self
		self = uintptr(unsafe.Pointer(escaped))
		chain(rounds)
		access(rounds, &line)
		guess(rounds)
		chase(rounds, unsafe.Pointer(escaped), &line)
		poke(rounds, unsafe.Pointer(&watched), 0)
		return
	}
	valgrind, dir := testenv.Tool(t, "valgrind"), t.TempDir()
	exe, out := filepath.Join(dir, "loops"), filepath.Join(dir, "out")
	testenv.Run(t, exec.Command("go", "test", "-c", "-o", exe)) // go test itself leaves out the symbols
	cmd := exec.Command(valgrind, "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes", "--fair-sched=yes", "--cachegrind-out-file="+out, exe, "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), inside+"=1", "GODEBUG=asyncpreemptoff=1", "GOMAXPROCS=1", "GOGC=off")
	testenv.Run(t, cmd)
	got := readCachegrind(t, out)
	for key, want := range map[string]float64{
		"chain Ir": 102, "chain Dr": 0,
		"access Dr": 3, "access Dw": 2, "access Bc": 1, "access D1mr": 0,
		"guess Bc": 2, "guess Bcm": 0.5,
		"chaseLoop Dr": 4, "poke Dw": 1,
	} {
		if count, ok := got[key]; !ok || math.Abs(count/rounds-want) > 0.01 {
			t.Errorf("%s is %v a round, want %v", key, count/rounds, want)
		}
	}
}

var escaped *uintptr // on the heap, which does not move

// readCachegrind sums this package's functions, by "FUNCTION EVENT".
func readCachegrind(t *testing.T, path string) map[string]float64 {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	sums := map[string]float64{}
	var events []string
	var function string
	for row := range strings.Lines(string(content)) {
		switch words := strings.Fields(row); {
		case strings.HasPrefix(row, "events:"):
			events = words[1:]
		case strings.HasPrefix(row, "fn="):
			_, function, _ = strings.Cut(strings.TrimSuffix(words[0], ".abi0"), "/workload.")
		case row[0] >= '0' && row[0] <= '9':
			for i, word := range words[1:] {
				n, _ := strconv.ParseFloat(word, 64)
				sums[function+" "+events[i]] += n
			}
		}
	}
	return sums
}

func TestChaseVisitsEveryPageInNoPattern(t *testing.T) {
	start, err := newCycle()
	if err != nil {
		t.Fatal(err)
	}
	pages, strides := map[uintptr]bool{}, map[uintptr]bool{}
	for node := start; !pages[uintptr(node)>>16]; {
		next := *(*unsafe.Pointer)(node)
		pages[uintptr(node)>>16], strides[uintptr(next)-uintptr(node)] = true, true
		node = next
	}
	if len(pages) != 8192 || len(strides) < 4096 {
		t.Errorf("%d pages of 64 KiB, and %d different strides", len(pages), len(strides))
	}
}
