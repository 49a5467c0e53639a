package metric

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/eventname"
)

const maxFileSize = 4 << 20

// A fileEntry is one object of perf's metric JSON. Entries without a metric's fields are events.
type fileEntry struct {
	MetricName, MetricExpr, MetricGroup string
	ArchStdEvent                        string // in Arm's files, the name of a metric that the architecture defines
	BriefDescription, ScaleUnit, Unit   string
}

func readFile(path string) ([]*definition, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name a file in perf's metric JSON", err)
	}
	defer f.Close()
	definitions, err := read(f)
	if err != nil {
		return nil, fmt.Errorf("cannot read metrics from %s: %w", path, err)
	}
	return definitions, nil
}

func read(r io.Reader) ([]*definition, error) {
	data, err := io.ReadAll(io.LimitReader(text.NewReader(r), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB; split it", maxFileSize>>20)
	}
	var entries []fileEntry
	if err := json.Unmarshal(data, &entries); err != nil {
		return nil, fmt.Errorf("%s; %s", describeJSONError(data, err), fileLayout)
	}
	var definitions []*definition
	for i, entry := range entries {
		if entry.MetricName == "" && entry.MetricExpr == "" {
			continue
		}
		d, err := entry.definition()
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		definitions = append(definitions, d)
	}
	if len(definitions) == 0 {
		return nil, errors.New("it defines no metric; " + fileLayout)
	}
	return definitions, nil
}

const fileLayout = `it should be a list such as [{"MetricName": "CPI", "MetricExpr": "cycles / instructions"}]`

func describeJSONError(data []byte, err error) string {
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("line %d: %v", line(syntax.Offset), syntax)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("line %d: %s cannot be a JSON %s", line(wrong.Offset), cmp.Or(wrong.Field, "this"), wrong.Value)
	}
	return err.Error()
}

func (e fileEntry) definition() (*definition, error) {
	name := strings.TrimSpace(cmp.Or(e.MetricName, e.ArchStdEvent))
	if name == "" || e.MetricExpr == "" {
		return nil, errors.New("a metric needs both MetricName and MetricExpr")
	}
	d, err := define(Metric{Name: name, Formula: e.MetricExpr, About: e.BriefDescription})
	if err != nil {
		return nil, err
	}
	if d.scale, d.Unit, err = parseScaleUnit(e.ScaleUnit); err != nil {
		return nil, fmt.Errorf("metric %s: %w", name, err)
	}
	d.groups = strings.FieldsFunc(e.MetricGroup, func(r rune) bool { return r == ';' || r == ' ' })
	if strings.HasPrefix(e.Unit, "cpu_") && eventname.IsCorePMU(e.Unit) {
		d.core = e.Unit
	}
	return d, nil
}

var scaleUnitPattern = regexp.MustCompile(`(?s)^\s*([\d.,]+(?:[eE][-+]?\d+)?)?(.*)$`)

// parseScaleUnit splits "1e-6MB/s" into the factor for the formula's result and its unit.
func parseScaleUnit(s string) (scale float64, unit string, err error) {
	parts := scaleUnitPattern.FindStringSubmatch(s)
	if scale, err = strconv.ParseFloat(cmp.Or(parts[1], "1"), 64); err != nil {
		return 0, "", fmt.Errorf(`ScaleUnit %q should be a number with a decimal point and then a unit, such as "0.001ms"`, s)
	}
	unit = strings.TrimSpace(parts[2])
	if strings.HasPrefix(unit, Percent) || strings.HasPrefix(unit, "percent") {
		return scale / 100, Percent, nil
	}
	return scale, unit, nil
}
