package simulate

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// An image is one program that was started by exec, with the children that it forked.
type image struct {
	pid       int
	started   time.Time
	processes []*processDumps
}

// processDumps are the files that valgrind wrote for one process of an image.
type processDumps struct {
	pid   int
	log   log
	dumps []dumpFile // in the order of writing
	// lineDump is the path of cachegrind's one file, if it has written that.
	lineDump string
	// replaced is set if the process went on to another image.
	replaced bool
}

type dumpFile struct {
	path string
	part int // lastPart for the one written at exit
}

const lastPart = 1<<31 - 1

// outputName matches what the launcher names: IMAGEPID-EXECS, then .PID.log, .PID.lines or .PID.out[.PART].
var outputName = regexp.MustCompile(`^(\d+)-(\d+)(?:\.(\d+)\.(log|lines|out)(?:\.(\d+))?)?$`)

// readOutput finds the images in a run's directory, in the order of their start.
func readOutput(dir string) ([]*image, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read valgrind's output: %w", err)
	}
	var images []*image
	byID := map[[2]int]*image{}
	processes := map[[3]int]*processDumps{}
	for _, entry := range entries { // sorted, so an image comes before its files
		match := outputName.FindStringSubmatch(entry.Name())
		info, err := entry.Info()
		if match == nil || err != nil {
			continue
		}
		number := func(i int) int {
			n, _ := strconv.Atoi(match[i]) // 0 for an absent group
			return n
		}
		id, pid, path := [2]int{number(1), number(2)}, number(3), filepath.Join(dir, entry.Name())
		if match[4] == "" {
			byID[id], pid = &image{pid: id[0], started: info.ModTime()}, id[0]
			images = append(images, byID[id])
		}
		key := [3]int{id[0], id[1], pid}
		if processes[key] == nil && byID[id] != nil {
			processes[key] = &processDumps{pid: pid}
			byID[id].processes = append(byID[id].processes, processes[key])
		}
		switch p := processes[key]; {
		case p == nil || info.Size() == 0: // callgrind makes the last dump's file at the start
		case match[4] == "log":
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, fmt.Errorf("cannot read valgrind's output: %w", err)
			}
			p.log = readLog(string(content))
		case match[4] == "lines":
			p.lineDump = path
		case match[4] == "out":
			p.dumps = append(p.dumps, dumpFile{path, cmp.Or(number(5), lastPart)})
		}
	}
	for key, p := range processes {
		slices.SortFunc(p.dumps, func(x, y dumpFile) int { return x.part - y.part })
		next := [2]int{p.pid, 0}
		if p.pid == key[0] {
			next[1] = key[1] + 1
		}
		p.replaced = byID[next] != nil
	}
	slices.SortStableFunc(images, func(x, y *image) int { return x.started.Compare(y.started) })
	return images, nil
}
