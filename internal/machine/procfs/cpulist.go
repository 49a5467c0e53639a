package procfs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// highest is above any kernel's NR_CPUS, and bounds what a range can make us allocate.
const highest = 1<<16 - 1

// ParseCPUList returns the CPUs of a list in the kernel's form, such as "0-3,8", in order and each once.
func ParseCPUList(list string) ([]int, error) {
	var cpus []int
	var ranges [][2]int
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		if firstErr != nil || lastErr != nil || first > last || last > highest {
			return nil, fmt.Errorf("%q is not a CPU or a rising range of CPUs up to %d; write a list such as 0-3,8", part, highest)
		}
		ranges = append(ranges, [2]int{first, last})
	}
	slices.SortFunc(ranges, func(a, b [2]int) int { return a[0] - b[0] })
	next := 0
	for _, r := range ranges {
		for next = max(next, r[0]); next <= r[1]; next++ {
			cpus = append(cpus, next)
		}
	}
	return cpus, nil
}
