//go:build linux

package bench

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

var sharingPrograms = []struct {
	language, source string
	shared, others   []string
}{
	{"C", "sharing.c", []string{"heap", "global", "array", "plain", "reader"}, []string{"both", "processes"}},
	{"C++", "sharing.cc", []string{"heap", "global", "array"}, nil},
	{"Go", "gosharing/main.go", []string{"heap", "global", "array"}, nil},
	{"Rust", "sharing.rs", []string{"heap", "global"}, nil},
}

const sharingCount = 20_000_000

func recordSharing(b *testing.B, path, exe, form string, count int, flags ...string) *exec.Cmd {
	return exec.Command(hwprofPath(b), slices.Concat([]string{"record", "-o", path}, flags, []string{exe, form, strconv.Itoa(count)})...)
}

// BenchmarkSharingFindings reports in how many of 20 plain recordings each form
// raises false-sharing. It needs two idle CPUs: cpus is how many the program had on average.
func BenchmarkSharingFindings(b *testing.B) {
	const runs = 20
	testenv.Sampling(b)
	for _, program := range sharingPrograms {
		for _, form := range slices.Concat(program.shared, []string{"padded", "readonly", "handed", "same"}, program.others) {
			b.Run(program.language+"/"+form, func(b *testing.B) {
				exe, path := testenv.BuildOnce(b, "sharing/"+program.source), filepath.Join(b.TempDir(), "sharing.pb.gz")
				raised, want, cpus := 0, 0, 0.0
				if slices.Contains(program.shared, form) {
					want = runs
				}
				for range runs {
					testenv.Run(b, recordSharing(b, path, exe, form, sharingCount))
					p, err := profile.ReadFile(path)
					if err != nil {
						b.Fatal(err)
					}
					cpus += float64(p.Runs[0].CPUTime) / float64(p.Runs[0].Elapsed) / runs
					if slices.ContainsFunc(p.Runs[0].Findings, func(f profile.Finding) bool { return f.Rule == "false-sharing" }) {
						raised++
					}
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(raised), "raised")
				b.ReportMetric(float64(want), "wanted")
				b.ReportMetric(cpus, "cpus")
			})
		}
	}
}

// BenchmarkSharingGain reports what diff says of the padding that the finding advises.
func BenchmarkSharingGain(b *testing.B) {
	testenv.Sampling(b)
	for _, program := range sharingPrograms {
		b.Run(program.language, func(b *testing.B) {
			exe, dir := testenv.BuildOnce(b, "sharing/"+program.source), b.TempDir()
			base, padded := filepath.Join(dir, "base.pb.gz"), filepath.Join(dir, "padded.pb.gz")
			testenv.Run(b, recordSharing(b, base, exe, "heap", sharingCount, "-r", "5"))
			testenv.Run(b, recordSharing(b, padded, exe, "padded", sharingCount, "-r", "5"))
			var diff struct {
				Totals []struct {
					Base, New   float64
					Significant bool
				}
			}
			out := testenv.Run(b, exec.Command(hwprofPath(b), "diff", "--json", base, padded))
			if err := json.NewDecoder(strings.NewReader(out)).Decode(&diff); err != nil || len(diff.Totals) == 0 {
				b.Fatalf("%v\n%s", err, out)
			}
			if !diff.Totals[0].Significant {
				b.Errorf("diff shows no gain: %+v", diff.Totals[0])
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(diff.Totals[0].Base/diff.Totals[0].New, "x-faster")
		})
	}
}

// BenchmarkSharingMemory reports the recorder's peak on a contested line, and with ten times the samples.
func BenchmarkSharingMemory(b *testing.B) {
	testenv.Sampling(b)
	exe, path := testenv.BuildOnce(b, "sharing/sharing.c"), filepath.Join(b.TempDir(), "sharing.pb.gz")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(measure(b, recordSharing(b, path, exe, "heap", sharingCount)).peakMB, "MB")
	b.ReportMetric(measure(b, recordSharing(b, path, exe, "heap", 10*sharingCount)).peakMB, "MB-at-10x")
}
