package simulate

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// A log is what valgrind said about one process.
type log struct {
	program      string // the name that it was started by
	loaded       []loadedFile
	isCachegrind bool
	// threads is the most that the process had at once, or 0 if the log does not say.
	threads       int
	refusedSetuid bool
	// unknownInstruction is set if the program met one that valgrind cannot run.
	unknownInstruction bool
	complaint          string // the first sign of valgrind's own failure
}

// A loadedFile has its code at its own addresses plus bias.
type loadedFile struct {
	path      string
	bias      uint64
	debugPath string // the separate debug file that valgrind took, if any
}

var (
	logPrefix = regexp.MustCompile(`^(==\d+==|--\d+--) *`)
	firstWord = regexp.MustCompile(`^(\\.|[^ ])*`) // valgrind escapes spaces
	failure   = regexp.MustCompile(`^(?i:valgrind|callgrind|cachegrind|vex): |^[Ee]rror: |out of memory`)
	// Callgrind allocates one record for each thread, and --profile-heap lists its allocations at the end.
	// Its own --separate-threads would tell too, but then a dump before fork or exec is of one thread alone.
	threadRecords = regexp.MustCompile(`in +([\d,]+): cl\.threads\.nt\.1$`)
)

func readLog(content string) (l log) {
	var path, debugPath string
	for line := range strings.Lines(content) {
		line = strings.TrimSuffix(line[len(logPrefix.FindString(line)):], "\n")
		if rest, ok := strings.CutPrefix(line, "Reading syms from "); ok {
			path = rest
		} else if rest, ok := strings.CutPrefix(line, "Command: "); ok && l.program == "" {
			l.program = filepath.Base(strings.ReplaceAll(firstWord.FindString(rest), `\`, ""))
		} else if strings.HasPrefix(line, "svma ") {
			var own, actual uint64
			if _, err := fmt.Sscanf(line, "svma 0x%x, avma 0x%x", &own, &actual); err == nil && path != "" {
				l.loaded = append(l.loaded, loadedFile{path: path, bias: actual - own})
			}
		} else if rest, ok := strings.CutPrefix(line, "Considering "); ok {
			debugPath = strings.TrimSuffix(rest, " ..")
		} else if strings.HasPrefix(line, ".. ") && strings.HasSuffix(line, " is valid") && len(l.loaded) > 0 {
			l.loaded[len(l.loaded)-1].debugPath = debugPath
		} else if strings.HasPrefix(line, "Cachegrind, ") {
			l.isCachegrind = true
		} else if strings.HasSuffix(line, ".nt.1") && threadRecords.MatchString(line) {
			l.threads, _ = strconv.Atoi(strings.ReplaceAll(threadRecords.FindStringSubmatch(line)[1], ",", ""))
		} else if strings.HasPrefix(line, "Warning: Can't execute setuid") {
			l.refusedSetuid = true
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
		return "callgrind failed at a signal that was handled on another stack; use --simulator cachegrind"
	case strings.Contains(l.complaint, "output file"):
		return "valgrind ended it, since it could not write its counts, as happens after a change of user or root directory; " +
			"run hwprof as that user, or inside that directory"
	case l.failedAtDebugInfo() && len(l.loaded) > 0:
		return fmt.Sprintf("valgrind ended it, since it cannot read the debug information of %s; build that with -gdwarf-4, or install a newer valgrind", l.loaded[len(l.loaded)-1].path)
	}
	return fmt.Sprintf("valgrind failed with %q", l.complaint)
}
