package perfdata

import (
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/pflag"
)

// program cuts perf's own words off its command line. Without "--", the
// program is the word that names the first process to exec.
func program(command []string, firstExec string) []string {
	dashes := slices.Index(command, "--")
	if dashes >= 0 && dashes+1 < len(command) {
		return command[dashes+1:]
	}
	const commLength = 15
	for i := slices.Index(command, "record") + 1; i < len(command) && firstExec != ""; i++ {
		name := path.Base(command[i])
		if name[:min(len(name), commLength)] == firstExec && (i == 0 || command[i-1] != "-o") {
			return command[i:]
		}
	}
	return command
}

// An Extent says which part of the work perf record was told to cover. Only its command line tells.
type Extent struct {
	// Target holds the flags by which hwprof record measures the same processes or CPUs.
	Target []string
	Delay  time.Duration
	// Controlled says that something else switched the events on and off.
	Controlled bool
	// cutBy is the option that may have left samples out of the file, or "".
	cutBy string
}

// extentOf takes the size of the recording in bytes, or 0 where that is not known.
func extentOf(command, program []string, size int64) (e Extent) {
	if len(command) < 2 || command[1] != "record" { // perf mem and perf c2c give the same letters other meanings
		return e
	}
	if len(program) < len(command) {
		command = command[:max(len(command)-len(program), 2)]
	}
	options := recordOptions()
	words := slices.DeleteFunc(slices.Clone(command[2:]), joinedValue.MatchString)
	_ = options.Parse(words) // perf took them, so an error is ours, and leaves those before it
	for _, flags := range [][2]string{{"pid", "-p"}, {"tid", "-p"}, {"cgroup", "--cgroup"}, {"cpu", "-C"}} {
		if options.Changed(flags[0]) {
			e.Target = append(e.Target, flags[1], options.Lookup(flags[0]).Value.String())
		}
	}
	if options.Changed("all-cpus") && e.Target == nil { // perf lets each of the others override it
		e.Target = []string{"-a"}
	}
	delay := options.Lookup("delay").Value.String()
	milliseconds, err := strconv.ParseUint(delay, 10, 32)
	if err == nil {
		e.Delay = time.Duration(milliseconds) * time.Millisecond
	}
	e.Controlled = options.Changed("control")
	limit, limitErr := units.RAMInBytes(options.Lookup("max-size").Value.String())
	switch {
	case err != nil && !e.Controlled: // ranges such as 10-20; with --control, -1 only starts it paused
		e.cutBy = "--delay " + delay
	case options.Changed("overwrite"):
		e.cutBy = "--overwrite"
	case options.Changed("switch-output"):
		e.cutBy = "--switch-output"
	case options.Changed("max-size") && (size == 0 || limitErr != nil || size >= limit):
		e.cutBy = "--max-size"
	}
	return e
}

// joinedValue matches the options whose value is optional, and so can only be joined to them: -Iax.
var joinedValue = regexp.MustCompile(`^-[ISz]`)

// wholeName undoes the abbreviation of an option. perf has refused any that could mean another.
func wholeName(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	for _, whole := range []string{"all-cpus", "cgroup", "control", "delay", "max-size", "overwrite"} {
		if len(name) > 1 && strings.HasPrefix(whole, name) {
			return pflag.NormalizedName(whole)
		}
	}
	return pflag.NormalizedName(name)
}

// recordOptions returns the options of perf record that we read. It also has all the other
// letters, since in a word such as -gF99 only they tell where a value starts.
func recordOptions() *pflag.FlagSet {
	options := pflag.NewFlagSet("perf record", pflag.ContinueOnError)
	options.ParseErrorsAllowlist.UnknownFlags = true
	options.SetInterspersed(false)
	options.SetOutput(io.Discard)
	options.SetNormalizeFunc(wholeName)
	options.BoolP("all-cpus", "a", false, "")
	options.StringP("pid", "p", "", "")
	options.StringP("tid", "t", "", "")
	options.StringP("cpu", "C", "", "")
	options.StringP("cgroup", "G", "", "")
	options.StringP("delay", "D", "0", "")
	options.String("control", "", "")
	options.String("max-size", "", "")
	options.Bool("overwrite", false, "")
	options.String("switch-output", "", "")
	options.Lookup("switch-output").NoOptDefVal = "signal"
	for _, letter := range "ceFjkmoru" {
		options.StringP(string(letter), string(letter), "", "")
	}
	for _, letter := range "bBdginNPqRsTvW" {
		options.BoolP(string(letter), string(letter), false, "")
	}
	return options
}
