package planning

import (
	"fmt"
	"strings"
	"time"

	"github.com/hwprof/hwprof/sampler"
)

// DescribeTarget returns words for a target other than the command, and the flags that ask for it again.
func DescribeTarget(target sampler.Config, duration time.Duration) (words string, flags []string) {
	var parts []string
	add := func(one, many, flag string, numbers []int) {
		list := strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
		if len(numbers) > 1 {
			one = many
		}
		if len(numbers) > 0 {
			parts, flags = append(parts, one+" "+list), append(flags, flag, list)
		}
	}
	add("process", "processes", "-p", target.PIDs)
	if target.Cgroup != "" {
		parts, flags = append(parts, "cgroup "+target.Cgroup), append(flags, "--cgroup", target.Cgroup)
	}
	add("CPU", "CPUs", "-C", target.CPUs)
	if target.AllCPUs {
		parts, flags = append(parts, "all CPUs"), append(flags, "-a")
	}
	if duration > 0 {
		flags = append(flags, "--duration", duration.String())
	}
	return strings.Join(parts, " on "), flags
}
