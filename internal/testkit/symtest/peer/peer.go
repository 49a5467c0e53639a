// Package peer compares the symfile package with llvm-symbolizer.
package peer

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// A Difference is one way in which hwprof and llvm-symbolizer disagree.
type Difference struct {
	Addrs   []uint64
	Example string
}

// The kinds of difference where llvm-symbolizer has no answer.
const (
	OnlyOurName = "only hwprof has a name"
	OnlyOurLine = "only hwprof has a line"
)

// Agreement returns the share of addresses at which hwprof and llvm-symbolizer
// give the same chain of functions, files and lines, and the rest by kind.
// Symbols with one address count as one function. llvm-symbolizer is given
// peerFile: exe, or its debug file.
func Agreement(t testing.TB, exe, peerFile string, addrs []uint64) (share float64, rest map[string]*Difference) {
	t.Helper()
	starts := map[string][]uint64{}
	for _, s := range symtest.Functions(t, exe) {
		name, _, _ := strings.Cut(s.Name, "@")
		starts[name] = append(starts[name], s.Value)
	}
	symbolizer := symfile.New(symfile.Options{Signatures: true})
	defer symbolizer.Close()
	ours, theirs := symbolizer.Open(symfile.Mapping{Path: exe}).Frames(addrs), askLLVM(t, peerFile, addrs)
	rest = map[string]*Difference{}
	equal := 0
	for i, addr := range addrs {
		kind := differ(ours[i], theirs[i], starts)
		if kind == "" {
			equal++
			continue
		}
		if rest[kind] == nil {
			rest[kind] = &Difference{Example: fmt.Sprintf("%#x: hwprof %v, llvm-symbolizer %v", addr, ours[i], theirs[i])}
		}
		rest[kind].Addrs = append(rest[kind].Addrs, addr)
	}
	return float64(equal) / float64(len(addrs)), rest
}

func differ(ours, theirs []symfile.Frame, starts map[string][]uint64) string {
	if len(ours) != len(theirs) {
		return "length of the chain"
	}
	for i, our := range ours {
		switch their := theirs[i]; {
		case our.File == "" && their.Line == 0: // llvm-symbolizer shows the file symbol before the function's
		case their.File == "":
			return OnlyOurLine
		case our.File == "":
			return "only llvm-symbolizer has a line"
		case our.Line != their.Line:
			return "line"
		case !samePath(our.File, their.File):
			return "file"
		}
		if theirs[i].SystemName == "" && our.SystemName != "" {
			return OnlyOurName
		}
		if !sameFunction(our.SystemName, theirs[i].SystemName, starts) {
			return "function"
		}
	}
	return ""
}

// samePath allows for llvm-symbolizer putting a relative build folder in front twice.
func samePath(ours, theirs string) bool {
	return ours == path.Clean(theirs) || !path.IsAbs(ours) && strings.HasSuffix(path.Clean(theirs), "/"+ours)
}

func sameFunction(ours, theirs string, starts map[string][]uint64) bool {
	theirs, _, _ = strings.Cut(theirs, "@")
	for _, a := range starts[ours] {
		for _, b := range starts[theirs] {
			if a == b {
				return true
			}
		}
	}
	return ours == theirs
}

// askLLVM returns the frames that llvm-symbolizer gives, with mangled names.
func askLLVM(t testing.TB, exe string, addrs []uint64) (all [][]symfile.Frame) {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, "llvm-symbolizer"), "--no-demangle", "--obj", exe)
	cmd.Stdin, cmd.Env = strings.NewReader(symtest.Hex(addrs)), append(os.Environ(), "DEBUGINFOD_URLS=")
	for block := range strings.SplitSeq(strings.TrimSpace(testenv.Run(t, cmd)), "\n\n") {
		var frames []symfile.Frame
		for lines := strings.Split(block, "\n"); len(lines) >= 2; lines = lines[2:] {
			place := lines[1][:strings.LastIndexByte(lines[1], ':')] // without the column
			colon := strings.LastIndexByte(place, ':')
			line, _ := strconv.Atoi(place[colon+1:])
			frames = append(frames, symfile.Frame{SystemName: strings.TrimPrefix(lines[0], "??"), File: strings.TrimPrefix(place[:colon], "??"), Line: line})
		}
		all = append(all, frames)
	}
	if len(all) != len(addrs) {
		t.Fatalf("llvm-symbolizer answered %d of %d addresses", len(all), len(addrs))
	}
	return all
}
