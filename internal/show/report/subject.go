package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/table"
)

const (
	// A callee, or preemption, is named if it has notablePart of its row. From wholePart on, its share is not
	// printed.
	notablePart, wholePart = 0.25, 0.9
	// A field is named if it has more than this share of its row, and enough samples to tell.
	leadingData      = 0.5
	leastDataSamples = 5
)

// An aside is the remark beside a row that names what holds much of its cost.
type aside struct {
	// callee is the function of the library that the row called, and calleeShare its part of the row.
	callee      string
	calleeShare float64
	// data is a field or a variable.
	data string
	// preempted is the share of a row of waits in which the thread could have run, so that its line is not the cause.
	preempted float64
}

// asideOf returns a row's aside for the first of the events that the row has.
func asideOf(row tally.Row, events []tally.Event) aside {
	i := slices.IndexFunc(row.Values()[:len(events)], func(part stats.Estimate) bool { return part.Value > 0 })
	if i < 0 {
		return aside{}
	}
	return asideIn(row, &events[i], i)
}

func asideIn(row tally.Row, e *tally.Event, column int) (a aside) {
	whole := row.Values()[column].Value
	callee, inCallee := row.Callees.Largest(column)
	share := ratio(inCallee.Value, whole)
	if share >= notablePart {
		a.callee, a.calleeShare = callee, share
	}
	data, inData := row.Data.Largest(column)
	if ratio(inData.Value, whole) > leadingData && (e.Kind != tally.Sampled || inData.Samples >= leastDataSamples) {
		a.data = data
	}
	preempted := row.Waits[schema.WaitPreempted]
	if preempted != nil && row.Cum == nil { // it is not summed over callees
		a.preempted = ratio(preempted[column].Value, whole)
	}
	return a
}

// in says where the time went, as in "in std::map::operator[]" or "in read, 80% preempted", or returns "".
func (a aside) in() string {
	var parts []string
	if a.callee != "" {
		parts = append(parts, withShare(a.calleeShare, InCallee(a.callee)))
	}
	if a.preempted >= notablePart {
		parts = append(parts, withShare(a.preempted, schema.WaitPreempted))
	}
	return strings.Join(parts, ", ")
}

func withShare(share float64, words string) string {
	if share >= wholePart {
		return words
	}
	return fmt.Sprintf("%.0f%% %s", 100*share, words)
}

// InCallee words where the time that was charged to a caller went.
func InCallee(callee string) string {
	if callee == schema.Kernel {
		return "in the kernel"
	}
	return "in " + ShortName(callee)
}

// subjectColumns are those that say what a row is of. A table leaves out the ones that stay empty.
// The function, whose name may be long and hold spaces, ends the line.
func subjectColumns(by tally.Grain) (columns []table.Column) {
	titles := []string{placeTitle(by), "data", "function"}
	if !by.InCode() {
		titles = []string{"thread", "tid", "process", "pid", "object"}
	}
	for _, title := range titles {
		columns = append(columns, table.Column{Title: title, Left: true})
	}
	return columns
}

func subjectCells(row tally.Row, by tally.Grain, events []tally.Event, where locator) []string {
	if !by.InCode() {
		return []string{row.Task.Thread, idCell(row.Task.TID), row.Task.Process, idCell(row.Task.PID), row.Object}
	}
	a, function := asideOf(row, events), functionTitle(row)
	if a.callee != "" { // which says more than where the function was inlined
		function = ShortName(row.Function)
	}
	if a.in() != "" {
		function += "  " + a.in()
	}
	if by == tally.ByFunction {
		a.data = ""
	}
	return []string{where.of(row.Place), dataTitle(a.data), function}
}

// usualDataWidth is the length beyond which a field's type loses its arguments.
const usualDataWidth = 40

func dataTitle(name string) string {
	name = text.WithoutImportPaths(name)
	if len(name) > usualDataWidth {
		name = elide(name, 1)
	}
	return clip(name, maxNameWidth)
}

// taskRemark says where a row may stand for several threads or processes, or returns "".
func taskRemark(rows []tally.Row, by tally.Grain) string {
	switch {
	case by == tally.ByThread && rows[0].Task.TID == 0:
		return "Threads of one name share a row; record --labels tid gives each its own."
	case by == tally.ByProcess && rows[0].Task.PID == 0:
		return "Processes of one name share a row; record --labels pid gives each its own."
	}
	return ""
}

func idCell(id int64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatInt(id, 10)
}
