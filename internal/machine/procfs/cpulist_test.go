package procfs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
)

func TestListIsTheUnionOfItsRanges(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		want := map[int]bool{}
		var parts []string
		for _, first := range rapid.SliceOfN(rapid.IntRange(0, 40), 1, 6).Draw(t, "starts") {
			last := first + rapid.IntRange(0, 9).Draw(t, "length")
			parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%d-%d", first, last), fmt.Sprintf("-%d", first)))
			for cpu := first; cpu <= last; cpu++ {
				want[cpu] = true
			}
		}
		got, err := ParseCPUList(strings.Join(parts, rapid.SampledFrom([]string{",", ", "}).Draw(t, "separator")))
		if err != nil || !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("%v gives %v, %v", parts, got, err)
		}
	})
}

func TestBadListsAreRefused(t *testing.T) {
	for _, list := range []string{"", "a", "3-1", "-1", "1,,2", "0-99999999999", "1-2-3", "0--1"} {
		if cpus, err := ParseCPUList(list); err == nil {
			t.Errorf("%q gives %v", list, cpus)
		}
	}
}

func FuzzParseCPUList(f *testing.F) {
	f.Add("0-3,8")
	f.Fuzz(func(t *testing.T, list string) {
		if cpus, err := ParseCPUList(list); err == nil && (len(cpus) == 0 || cpus[0] < 0 || !slices.IsSorted(cpus)) {
			t.Errorf("%q gives %v", list, cpus)
		}
	})
}
