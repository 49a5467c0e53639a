package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/process"
)

// attaches reports whether the target is processes that already run.
func (j *Job) attaches() bool { return len(j.Sampler.PIDs) > 0 }

// wholeCPUs reports whether the events belong to CPUs instead of threads.
func (j *Job) wholeCPUs() bool {
	return !j.attaches() && (len(j.Sampler.CPUs) > 0 || j.Sampler.AllCPUs || j.Sampler.Cgroup != "")
}

// shownCPUs lists the CPUs that --per-cpu shows by themselves.
func (j *Job) shownCPUs() []int {
	switch {
	case !j.Sampler.PerCPU:
		return nil
	case len(j.Sampler.CPUs) > 0:
		return slices.Compact(slices.Sorted(slices.Values(j.Sampler.CPUs)))
	}
	return j.Machine.CPUs
}

// describeTarget returns words for a target other than the command, and the flags that ask for it again.
func (j *Job) describeTarget() (words string, flags []string) {
	target := j.Sampler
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
	if j.Duration > 0 {
		flags = append(flags, "--duration", j.Duration.String())
	}
	return strings.Join(parts, " on "), flags
}

// programInput is what a refusal calls one of a job's inputs.
const programInput = "the program or one of its inputs"

// inputs lists the paths at which the program may find itself or its input.
func (j *Job) inputs() []string {
	if len(j.Command) == 0 {
		return nil
	}
	paths := []string{process.Command(j.Command).Path, "/dev/stdin"}
	for _, arg := range j.Command[1:] {
		_, value, _ := strings.Cut(arg, "=")
		paths = append(paths, arg, value)
	}
	return paths
}
