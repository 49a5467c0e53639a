package foreign

import (
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
)

// A role is what a column holds.
type role int

const (
	other role = iota
	nameRole
	countRole
	samplesRole
	savRole
	shareRole
	unitRole
	coreTypeRole // of a hybrid CPU
	partRole     // a CPU, or likwid's counter
	metricRole   // the name of a derived figure
	coreRole     // the count on one core
	eventRole    // the count of the event that the heading names
	ignoredTable // likwid's table of a region's calls
)

var (
	coreHeading  = pattern(`^(core|hwthread|cpu|thread) ?\d+$`)
	eventHeading = pattern(`(?i)^hardware event count:\s*(\S+?)(?::self)?(?: ?\(([KMG])\))?$`)
	dashes       = pattern(`-+`)
	wideGap      = pattern(`\s{2,}|\t`)
)

func roleOf(heading string) role {
	heading = strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(heading), "_", " ")), " ")
	switch strings.TrimSuffix(heading, ":self") {
	case "event", "events", "name", "event name", "event type", "hardware event type", "hardware event", "uncore event type":
		return nameRole
	case "count", "counts", "value", "sum", "total", "event count", "hardware event count", "uncore event count":
		return countRole
	case "samples", "sample count", "hardware event sample count":
		return samplesRole
	case "sav", "sa", "period", "events per sample", "sample after", "sample after value":
		return savRole
	case "share", "running", "on counter":
		return shareRole
	case "unit":
		return unitRole
	case "counter", "cpu", "core", "thread":
		return partRole
	case "core type":
		return coreTypeRole
	case "metric":
		return metricRole
	case "region info":
		return ignoredTable
	}
	switch {
	case coreHeading().MatchString(heading):
		return coreRole
	case strings.HasPrefix(heading, "hardware event count:"):
		return eventRole
	}
	return other
}

// A header gives the roles of a table's columns.
type header struct {
	roles  []role
	starts []int // of each column, where a rule of dashes below the headings shows them

	// The rest is worked out once, so that a row costs no more than its own cells.
	first  map[role]int
	values []int // the columns that a row's count is the sum of
	needed int   // the number of columns up to the last that holds a number
	events []eventColumn
	unread []string // the headings of further columns of counts
}

// An eventColumn holds counts of the event that its heading names.
type eventColumn struct {
	index int
	name  string
	times float64
}

var multiples = map[string]float64{"K": 1e3, "M": 1e6, "G": 1e9}

func (h *header) has(r role) bool {
	_, ok := h.first[r]
	return ok
}

// cell returns the first cell with a role, or "".
func (h *header) cell(cells []string, r role) string {
	if i, ok := h.first[r]; ok && i < len(cells) {
		return cells[i]
	}
	return ""
}

// remark returns the text after a row's count, in the columns that have no role.
func (h *header) remark(cells []string) string {
	var texts []string
	for i, cell := range cells[:min(len(cells), len(h.roles))] {
		if len(h.values) > 0 && i > h.values[0] && h.roles[i] == other && !isNumber(cell) {
			texts = append(texts, cell)
		}
	}
	return strings.Join(texts, "|")
}

func (h *header) locate(headings []string) {
	h.first = map[role]int{}
	for i, role := range slices.Backward(h.roles) {
		h.first[role] = i
	}
	for i, role := range h.roles {
		switch {
		case role == coreRole && !h.has(countRole), role == countRole && h.values == nil:
			h.values, h.needed = append(h.values, i), i+1
		case role == countRole:
			h.unread = append(h.unread, headings[i])
		case role == samplesRole || role == savRole:
			h.needed = i + 1
		case role == eventRole:
			m := eventHeading().FindStringSubmatch(headings[i])
			if m != nil {
				h.events = append(h.events, eventColumn{i, m[1], multiples[strings.ToUpper(m[2])]})
			} else if !strings.HasSuffix(strings.ToLower(headings[i]), ":total") { // which includes the callees' rows
				h.unread = append(h.unread, headings[i])
			}
		}
	}
}

func (s *sheet) parseHeader(headings []string) *header {
	h := &header{}
	for _, heading := range headings {
		h.roles = append(h.roles, roleOf(heading))
	}
	if slices.Index(h.roles, partRole) == 0 && !slices.Contains(h.roles, nameRole) && strings.EqualFold(headings[0], "counter") {
		h.roles[0] = nameRole
	}
	// likwid-mpirun heads each core's column with its host and rank.
	raw := len(headings) > 2 && h.roles[0] == nameRole && strings.EqualFold(headings[1], "counter")
	derived := s.origin == counts.Likwid && len(headings) > 1 && (h.roles[0] == metricRole || h.roles[0] == ignoredTable)
	byCore := (raw || derived) && !slices.Contains(h.roles, countRole)
	for i, role := range h.roles {
		if role == other && byCore {
			if raw && multipleSign().MatchString(headings[i]) {
				return nil // it is refused as a title
			}
			h.roles[i] = coreRole
		}
	}
	h.locate(headings)
	named := h.has(nameRole) || h.has(metricRole) || h.has(ignoredTable)
	if named && (h.has(countRole) || h.has(coreRole)) || h.has(eventRole) {
		return h
	}
	return nil
}

// ruled reports whether a line underlines the headings, with one run of dashes below each. If so, it notes where
// the columns start.
func (h *header) ruled(line string) bool {
	runs := dashes().FindAllStringIndex(line, -1)
	if len(runs) != len(h.roles) || strings.Trim(line, "- ") != "" {
		return false
	}
	h.starts = nil
	for _, run := range runs {
		h.starts = append(h.starts, run[0])
	}
	return true
}

// cut splits a line at the rule's columns, which tells empty cells and names
// with spaces. It returns nil for a line that does not keep to them.
func (h *header) cut(line string) (cells []string) {
	runes := []rune(strings.TrimRight(line, " "))
	for i, start := range h.starts {
		end := len(runes)
		if i+1 < len(h.starts) {
			end = min(end, h.starts[i+1])
		}
		if start >= end {
			break
		}
		if start > 0 && runes[start-1] != ' ' {
			return nil
		}
		cells = append(cells, strings.TrimSpace(string(runes[start:end])))
	}
	return cells
}

// newHeader starts a table if the line is a header.
func (s *sheet) newHeader(line string, cells []string) bool {
	lower := strings.ToLower(line)
	if line[0] == '#' || !slices.ContainsFunc([]string{"event", "name", "counter", "metric", "region"}, func(word string) bool { return strings.Contains(lower, word) }) {
		return false
	}
	var h *header
	if s.sep == blanks {
		h = s.parseHeader(wideGap().Split(line, -1))
	}
	// Word by word, "Hardware Event Count" would pass for three headings.
	if h == nil && (s.sep != blanks || !slices.ContainsFunc(cells, func(cell string) bool { return roleOf(cell) == other })) {
		h = s.parseHeader(cells)
	}
	if h == nil {
		return false
	}
	if s.header == nil {
		s.restart()
		s.origin = counts.Plain
	}
	s.header, s.afterLastRow = h, unused{}
	for _, heading := range h.unread {
		s.leaveOut("the column " + heading)
	}
	switch {
	case strings.Contains(lower, "hardware event"):
		s.origin = counts.VTune
	case h.has(coreRole) || strings.Contains(lower, "sum") && strings.Contains(lower, "avg"):
		s.origin = counts.Likwid
	}
	return true
}
