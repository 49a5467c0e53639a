package simulate

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A Tool is one of valgrind's two simulators, which have the same models.
//
// Callgrind counts by instruction, follows calls, and saves its counts before a
// fork or exec. But it aborts when a signal handler returns from a stack that
// lies above the interrupted one, as Go's may. Cachegrind has no such trouble,
// and counts by source line.
type Tool string

// The tools.
const (
	AnyTool    Tool = "auto" // cachegrind for each Go program, and callgrind for the others
	Callgrind  Tool = "callgrind"
	Cachegrind Tool = "cachegrind"
)

func (t Tool) validate() error {
	if !slices.Contains([]Tool{AnyTool, Callgrind, Cachegrind}, t) {
		return fmt.Errorf("--simulator %s is unknown; use %s, %s or %s", t, AnyTool, Callgrind, Cachegrind)
	}
	return nil
}

// forProgram returns the tool that runs the ELF file at path.
func (t Tool) forProgram(path string) Tool {
	switch {
	case t != AnyTool:
		return t
	case isGoProgram(path):
		return Cachegrind
	}
	return Callgrind
}

// options returns valgrind's options for a tool, but for the names of its files. The command's program is at path.
func (s *Simulator) options(tool Tool, path string) []string {
	options := []string{
		"--tool=" + string(tool), "--command-line-only=yes", "--trace-children=yes", "--vgdb=no", "--demangle=no",
		"--fair-sched=try", // or a thread that spins may starve the one that it waits for
		"-v", "-v",         // logs where each file is loaded
		// Or a handler of SIGSEGV sees stale registers, and the program goes on with them.
		"--px-default=allregs-at-mem-access", "--px-file-backed=allregs-at-mem-access",
	}
	for i, c := range s.caches {
		options = append(options, fmt.Sprintf("--%s=%d,%d,%d", levels[i].option, c.size, c.ways, c.line))
	}
	caches, branches := s.uses(cacheModel), s.uses(branchModel)
	if tool == Cachegrind {
		branches = branches || !caches // it refuses to run without a model
	}
	options = append(options, boolOption(cacheModel, caches), boolOption(branchModel, branches))
	if tool == Cachegrind {
		return append(options, "--allow-mismatched-debuginfo=yes") // see writeAddressTable
	}
	options = append(options, "--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--separate-recs=1",
		"--profile-heap=yes") // see threadRecords
	for _, function := range slices.Concat(forkFunctions, execFunctions, []string{goSignalHandler}) {
		options = append(options, "--dump-before="+function)
	}
	if s.callers && (s.tool == AnyTool || !isGoProgram(path)) {
		options = append(options, fmt.Sprintf("--separate-callers=%d", exactCallers))
	}
	return options
}

func boolOption(name string, on bool) string {
	if on {
		return "--" + name + "=yes"
	}
	return "--" + name + "=no"
}

// PrepareCommand is the hidden command of hwprof that calls Prepare.
const PrepareCommand = "prepare-simulation"

// Prepare runs before each program of a simulation, children included. It
// returns the tool for the program, and puts what that needs into debugDir.
func Prepare(chosen Tool, debugDir, program string) (Tool, error) {
	path := loadedProgram(program)
	tool := chosen.forProgram(path)
	if tool == Cachegrind {
		return tool, writeAddressTable(path, debugDir)
	}
	return tool, nil
}

// loadedProgram returns the file that valgrind loads to run a name: for a script, its interpreter.
func loadedProgram(name string) string {
	path, _ := exec.LookPath(name) // valgrind will say that it is missing
	file, err := os.Open(path)
	if err != nil {
		return path
	}
	defer file.Close()
	const longestShebang = 256
	start, _ := io.ReadAll(io.LimitReader(file, longestShebang))
	rest, isScript := bytes.CutPrefix(start, []byte("#!"))
	words := strings.Fields(string(rest))
	if isScript && len(words) > 0 {
		return words[0]
	}
	return path
}

func isGoProgram(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return hasGoRuntime(file)
}
