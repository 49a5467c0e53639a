package simulate

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// A log is what valgrind said about one process.
type log struct {
	program string // the name that it was started by
	loaded  []loadedFile
	// unknownInstruction is set if the program met one that valgrind cannot run.
	unknownInstruction bool
	complaint          string // the first sign of valgrind's own failure
}

// A loadedFile has its code at its own addresses plus bias.
type loadedFile struct {
	path string
	bias uint64
}

var (
	logPrefix = regexp.MustCompile(`^(==\d+==|--\d+--) *`)
	firstWord = regexp.MustCompile(`^(\\.|[^ ])*`) // valgrind escapes spaces
	failure   = regexp.MustCompile(`^(?i:valgrind|callgrind|vex): |^Error: |out of memory`)
)

func readLog(content string) (l log) {
	var path string
	for line := range strings.Lines(content) {
		line = strings.TrimSuffix(line[len(logPrefix.FindString(line)):], "\n")
		if rest, ok := strings.CutPrefix(line, "Reading syms from "); ok {
			path = rest
		} else if rest, ok := strings.CutPrefix(line, "Command: "); ok && l.program == "" {
			l.program = filepath.Base(strings.ReplaceAll(firstWord.FindString(rest), `\`, ""))
		} else if strings.HasPrefix(line, "svma ") {
			var own, actual uint64
			if _, err := fmt.Sscanf(line, "svma 0x%x, avma 0x%x", &own, &actual); err == nil && path != "" {
				l.loaded = append(l.loaded, loadedFile{path, actual - own})
			}
		} else if strings.Contains(line, "unhandled instruction") {
			l.unknownInstruction = true
		} else if l.complaint == "" && failure.MatchString(line) {
			l.complaint = line
		}
	}
	return l
}

// failedAtSignal recognises callgrind's assertion on the return from a handler
// whose stack lies above the interrupted one.
func (l log) failedAtSignal() bool { return strings.Contains(l.complaint, "post_signal") }

// failedAtDebugInfo recognises valgrind giving up on a file's DWARF.
func (l log) failedAtDebugInfo() bool { return strings.Contains(l.complaint, "debuginfo reader") }

// why words valgrind's failure, with the way out where one is known. It is empty if the log shows none.
func (l log) why() string {
	switch {
	case l.complaint == "":
		return ""
	case l.failedAtSignal():
		return "valgrind failed at a signal that was handled on another stack, as Go handles all, SIGCHLD from a child included; " +
			"simulate a run that gets no signal, and each child by itself"
	case strings.Contains(l.complaint, "can not open cache simulation output file"):
		return "valgrind ended it, since it could not write its counts, as happens after a change of user or root directory; " +
			"run hwprof as that user, or inside that directory"
	case l.failedAtDebugInfo() && len(l.loaded) > 0:
		return fmt.Sprintf("valgrind ended it, since it cannot read the debug information of %s; build that with -gdwarf-4, or install a newer valgrind", l.loaded[len(l.loaded)-1].path)
	}
	return fmt.Sprintf("valgrind failed with %q", l.complaint)
}
