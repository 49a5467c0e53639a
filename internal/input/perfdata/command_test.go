package perfdata

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestProgramOfAPerfCommand(t *testing.T) {
	for _, c := range []struct{ command, firstExec, want string }{
		{"perf record -g -- ./app -- x", "app", "./app -- x"},
		{"perf record -o app -g ./app 1", "app", "./app 1"},
		{"perf record /bin/a-very-long-program-name", "a-very-long-pro", "/bin/a-very-long-program-name"},
		{"perf record -a", "cron", "perf record -a"},
		{"perf record -p 1", "", "perf record -p 1"},
	} {
		if got := program(strings.Fields(c.command), c.firstExec); !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s ran %q", c.command, got)
		}
	}
}

// Each recording has 30K.
func TestExtentOfAPerfCommand(t *testing.T) {
	for command, want := range map[string]Extent{
		"perf record -g ./app -a -p 1 -D 5":                       {},
		"perf record --sample-cpu ./app -a":                       {},
		"perf record -epage-faults -o a -- ./app --overwrite":     {},
		"perf record -e cycles -agF99 -- sleep 1":                 {Target: []string{"-a"}},
		"perf record --call-graph dwarf -z -gp 12,13 sleep 1 -a":  {Target: []string{"-p", "12,13"}},
		"perf record --tid=7":                                     {Target: []string{"-p", "7"}},
		"perf record -a -C0-3 -e cycles -G web":                   {Target: []string{"--cgroup", "web", "-C", "0-3"}},
		"perf record -D 150 ./app":                                {Delay: 150 * time.Millisecond},
		"perf record --delay=-1 --control fifo:ctl ./app":         {Controlled: true},
		"perf record --control fd:3 ./app":                        {Controlled: true},
		"perf record -D 10-20,30-40 ./app":                        {cutBy: "--delay 10-20,30-40"},
		"perf record --del 100 -Iax ./app":                        {Delay: 100 * time.Millisecond},
		"perf record --max-size 1G ./app":                         {},
		"perf record --overwrite -m 4 ./app":                      {cutBy: "--overwrite"},
		"perf record --max-size 20K ./app":                        {cutBy: "--max-size"},
		"perf record --switch-output -a":                          {Target: []string{"-a"}, cutBy: "--switch-output"},
		"perf record --switch-output=1s --no-such-option=1 ./app": {cutBy: "--switch-output"},
		"perf mem record -p -t load ./app":                        {},
		"":                                                        {},
	} {
		words := strings.Fields(command)
		if got := extentOf(words, program(words, "app"), 30<<10); !reflect.DeepEqual(got, want) {
			t.Errorf("%s covers %+v, want %+v", command, got, want)
		}
	}
}

func FuzzPerfCommand(f *testing.F) {
	f.Add("perf record -agF99 -D 5 --max-size=1K -- ./app 1", "app")
	f.Fuzz(func(t *testing.T, command, firstExec string) {
		words := strings.Fields(command)
		if e := extentOf(words, program(words, firstExec), 0); e.Delay < 0 || len(e.Target) > 8 {
			t.Errorf("%s covers %+v", command, e)
		}
	})
}
