package foreign

import (
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
)

var (
	duration  = pattern(`(?i)^[\W\d]*?(elapsed time|elapsed|cpu time)[\s":;,|=]+([\d.,]*\d)\s*(ms|s|sec|seconds)?\b`)
	timeFirst = pattern(`(\d[\d.,]*) ?(ms|s) (?:of )?(elapsed|cpu time)`)
	ratio     = pattern(`(?i)^[\W\d]*?(CPI|IPC)( rate| stat)?[\s":;,|=]+(\d+(?:[.,]\d+)?)`)
)

// summary reads the times and ratios that VTune and likwid print beside their counts.
func (s *sheet) summary(line string, cells []string) bool {
	lower := strings.ToLower(line)
	if strings.Contains(lower, "elapsed") || strings.Contains(lower, "cpu time") {
		for _, m := range timeFirst().FindAllStringSubmatch(lower, 2) {
			s.setTime(m[3], m[1], m[2])
		}
		m := duration().FindStringSubmatch(lower)
		if m != nil {
			s.setTime(m[1], m[2], m[3])
			return true
		}
	}
	if strings.HasPrefix(strings.ToLower(cells[0]), "runtime (rdtsc)") {
		s.likwidRuntime(cells, strings.Contains(lower, "stat"))
		return true
	}
	if !strings.Contains(lower, "cpi") && !strings.Contains(lower, "ipc") {
		return false
	}
	m := ratio().FindStringSubmatch(line)
	if m == nil {
		return false
	}
	printed := m[3]
	if s.sep == ',' && len(cells) > 1 && isNumber(cells[1]) {
		printed = cells[1]
	}
	// One core's ratio says nothing about the sum of all.
	if value, ok := fractional(printed); ok && (s.header == nil || !s.header.has(coreRole)) {
		name := strings.ToUpper(m[1])
		s.printed = append(slices.DeleteFunc(s.printed, func(r counts.Ratio) bool { return r.Name == name }), counts.Ratio{Name: name, Value: value})
	}
	return true
}

func (s *sheet) setTime(which, number, unit string) {
	seconds, _ := fractional(number)
	if unit == "ms" {
		seconds /= 1000
	}
	if which == "cpu time" {
		s.cpuTime = seconds
	} else {
		s.elapsed = seconds
	}
}

// likwidRuntime reads how long each core was counted, or the statistics of that, whose first is the sum.
func (s *sheet) likwidRuntime(cells []string, statistics bool) {
	var sum float64
	for _, cell := range cells {
		seconds, ok := fractional(cell)
		sum += seconds
		if ok && statistics {
			break
		}
		s.elapsed = max(s.elapsed, seconds)
	}
	s.cpuTime, s.wholeCPUs = max(s.cpuTime, sum), sum > 0
}
