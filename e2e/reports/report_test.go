//go:build linux

package reports

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	runtimepprof "runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/show/report"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

const reportSource = "report/phases.c"

func reportJSON(t *testing.T, args ...string) report.Data {
	t.Helper()
	return e2e.Decode[report.Data](t, e2e.Hwprof(t, "", append([]string{"report", "--json"}, args...)...).Stdout)
}

// reportRow returns the hottest row of a function, or one without values.
func reportRow(data report.Data, function string) report.Row {
	if i := slices.IndexFunc(data.Rows, func(row report.Row) bool { return row.Function == function }); i >= 0 {
		return data.Rows[i]
	}
	return report.Row{}
}

func TestReportOfARecording(t *testing.T) {
	exe := testenv.Build(t, reportSource)
	r := e2e.Record(t, "-e", "page-faults:sa=100,cpu-clock", "--timeline", "10ms", exe)
	slack := float64(100 * runtime.NumCPU())

	t.Run("lines", func(t *testing.T) {
		data := reportJSON(t, r.Path)
		for function, truth := range map[string]float64{"load": 30000, "solve": 10000} {
			row := reportRow(data, function)
			v := row.Values["page-faults"]
			if v == nil || row.Line != int64(testenv.Line(t, reportSource, function)) || *v.Low > truth || *v.High < truth || v.Estimate != float64(100**v.Samples) {
				t.Fatalf("%s: %+v with %+v", function, row, v)
			}
			e2e.Near(t, function, v.Estimate, truth, slack)
		}
		e2e.Contains(t, e2e.Hwprof(t, filepath.Dir(r.Path), "report").Stdout, "95% interval", fmt.Sprint("phases.c:", testenv.Line(t, reportSource, "load")))
	})
	t.Run("cumulative", func(t *testing.T) {
		main := reportRow(reportJSON(t, r.Path, "--by", "function", "--cum"), "main")
		if got, want := main.Values["page-faults"], r.Sum(t, "page-faults", e2e.Under("main")); got == nil || got.Estimate != float64(want) {
			t.Errorf("main has %+v, want %d", got, want)
		}
	})
	t.Run("span", func(t *testing.T) {
		var end int64
		for _, s := range r.Pprof.Sample {
			if e2e.In("load")(s) {
				end = max(end, s.NumLabel[schema.LabelTime][0]+10)
			}
		}
		data := reportJSON(t, r.Path, "--time", fmt.Sprintf("%dms:", end))
		if load, solve := reportRow(data, "load"), reportRow(data, "solve"); load.Values != nil || solve.Values == nil {
			t.Fatalf("after %d ms: %+v", end, data.Rows)
		}
		e2e.Near(t, "the second phase", data.Totals["page-faults"].Estimate, 10000, slack+100)
	})
	t.Run("merged", func(t *testing.T) {
		other := e2e.Record(t, "-e", "page-faults:sa=1000", exe)
		e2e.Near(t, "load in two runs", reportRow(reportJSON(t, r.Path, other.Path), "load").Values["page-faults"].Estimate, 60000, 11*slack)
	})
	t.Run("address", func(t *testing.T) {
		row := reportRow(reportJSON(t, r.Path, "--by", "address"), "load")
		listing := testenv.Run(t, exec.Command(testenv.Tool(t, "objdump"), "--disassemble=load", "--no-show-raw-insn", exe))
		store := map[string]string{"amd64": "movb", "arm64": "strb"}[runtime.GOARCH]
		e2e.Contains(t, listing, " "+strings.TrimPrefix(row.Address, "0x")+":\t"+store)
		e2e.Contains(t, row.Instruction, store)

		if err := os.Rename(testenv.Build(t, reportSource, "-O1"), exe); err != nil {
			t.Fatal(err)
		}
		out := strings.Join(strings.Fields(e2e.Hwprof(t, "", "report", r.Path, "--by", "address").Stdout), " ")
		if !strings.Contains(out, "was rebuilt") || strings.Contains(out, store) {
			t.Errorf("after a rebuild:\n%s", out)
		}
	})
}

//go:noinline
func reportSpin(until time.Time) (sum float64) {
	for time.Now().Before(until) {
		for i := range 1_000_000 {
			sum += float64(i) / 3
		}
	}
	return sum
}

// reportGoProfile profiles this process with Go's own runtime/pprof.
func reportGoProfile(t *testing.T) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "cpu.pprof"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := runtimepprof.StartCPUProfile(file); err != nil {
		t.Skip(err)
	}
	reportSpin(time.Now().Add(time.Second))
	runtimepprof.StopCPUProfile()
	return file.Name()
}

func TestReportOfAGoProfile(t *testing.T) {
	path := reportGoProfile(t)
	t.Run("agrees with pprof", func(t *testing.T) {
		data := reportJSON(t, path, "--by", "function", "--cum", "--charge", "leaf")
		top := e2e.Pprof(t, "-top", "-unit=ns", "-nodefraction=0", path)
		rows := regexp.MustCompile(`(?m)^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+% +(\S+)`).FindAllStringSubmatch(top, -1)
		for _, want := range rows {
			row := reportRow(data, want[3])
			if row.Values == nil || fmt.Sprintf("%.0f %.0f", row.Own["cpu"].Estimate, row.Values["cpu"].Estimate) != want[1]+" "+want[2] {
				t.Errorf("pprof has %q, and we %+v", want[0], row)
			}
		}
		if len(rows) < 3 || *data.Events[0].SAV != 10_000_000 || data.Events[0].Counted != nil {
			t.Errorf("events = %+v, beside:\n%s", data.Events, top)
		}
		e2e.Contains(t, e2e.Hwprof(t, "", "report", "--source", path).Stdout, "sum += float64(i) / 3")
	})

	t.Run("a closed pipe is quiet", func(t *testing.T) {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		reader.Close()
		defer writer.Close()
		var stderr strings.Builder
		cmd := e2e.Command(t, "", "report", path)
		cmd.Stdout, cmd.Stderr = writer, &stderr
		if err := cmd.Run(); err == nil || stderr.Len() > 0 {
			t.Errorf("%v: %s", err, &stderr)
		}
	})

	t.Run("view", func(t *testing.T) {
		cmd := e2e.Command(t, "", "view", path)
		stderr, err := cmd.StderrPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		defer func() {
			if _ = cmd.Process.Signal(os.Interrupt); cmd.Wait() != nil {
				t.Errorf("after Ctrl-C: %v", cmd.ProcessState)
			}
		}()
		said, _ := bufio.NewReader(stderr).ReadString('\n')
		address := regexp.MustCompile(`http://127\.0\.0\.1:\d+\S*`).FindString(said)
		response, err := http.Get(address)
		if err != nil {
			t.Fatalf("%v after %q", err, said)
		}
		defer response.Body.Close()
		if page, _ := io.ReadAll(response.Body); !strings.Contains(string(page), "reportSpin") {
			t.Errorf("the flame graph lacks reportSpin; status %s", response.Status)
		}
	})
}
