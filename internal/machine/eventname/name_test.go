package eventname

import "testing"

func TestSpellingsOfOneEventAgree(t *testing.T) {
	for want, spellings := range map[string][]string{
		"cycles":                     {"cycles:ppp", "cpu/cycles/", "cycles:sa=10", "cycles/period=5/", "cycles [cpu]", "cycles:HG", "cycles:PMC0"},
		"cycles:u":                   {"cycles:uX", "cycles:U", "cpu/cycles:u/", "cpu/cycles/Pu", "cycles:USR", "cycles:u=1:k=0", "cycles/name='a/b:k'/u"},
		"cycles:uk":                  {"cycles:k:u", "cycles:kuH"},
		"cycles:G":                   {"cycles:pG"},
		"cpu_core/cycles/u":          {"cpu_core/cycles:u/", "cycles:u [cpu_core]", "CPU_CORE/cycles/:u"},
		"armv8_cortex_a53/cycles/":   {"cycles [armv8_cortex_a53]"},
		"cpu_atom/event=0xd1,inv/":   {"cpu_atom/event=0xd1,inv,period=7/pp"},
		"A.B:cmask=1:inv":            {"cpu/A.B,cmask=1,inv/", "A.B:cmask=1:sa=3:inv"},
		"cpu/A.B,offcore_rsp=1/k":    {"cpu/A.B,offcore_rsp=1,name=x/k"},
		"A.B:R":                      {"cpu/A.B/R"},
		"software/r2/":               {"software/r2,period=1/"},
		"task-clock":                 {"software/task-clock,name=task-clock/"},
		"msr/tsc/":                   {"tsc [msr]"},
		"sched:sched_switch:k":       {"sched:sched_switch/call-graph=dwarf/k"},
		"mem:0x1000/8:w:u":           {"mem:0x1000/8:w/period=3/u", "mem:0x1000/8:w:sa=3:u"},
		"mem:shop::total:w":          {"mem:shop::total:w:sa=1"},
		"mem:example.com/a/b.n/4:rw": {"mem:example.com/a/b.n/4:rw:name=a/b/"},
		"L1_MISS:u.simulated":        {"L1_MISS.simulated:u"},
	} {
		for _, spelling := range append(spellings, want) {
			if got := Parse(spelling).String(); got != want {
				t.Errorf("%s reads as %s, want %s", spelling, got, want)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("cpu_core/cycles:u,name='a,b'/pp")
	f.Add("mem:a::b/8:w/period=1/u")
	f.Fuzz(func(t *testing.T, printed string) {
		if got := Parse(printed).String(); len(got) > len(printed)+len("cpu//::") {
			t.Errorf("%q grew to %q", printed, got)
		}
	})
}
