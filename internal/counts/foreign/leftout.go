package foreign

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// mostNamed limits the lines or events that findings list one by one.
const mostNamed = 10

// unused is the lines that hold a count, or should, and were not used.
type unused struct {
	total int
	first []unusedLine
}

type unusedLine struct {
	number int
	text   string
}

func (u *unused) add(lines ...unusedLine) {
	u.total += len(lines)
	u.first = append(u.first, lines[:min(len(lines), mostNamed-len(u.first))]...)
}

func (u *unused) addAll(other unused) {
	u.add(other.first...)
	u.total += other.total - len(other.first)
}

func (s *sheet) leaveOut(line string) { s.leftOut.add(unusedLine{s.line, line}) }

// skip passes over a line of a table that is no row. It is a title or a remark,
// unless it looks like a row or has a number and stands between two rows.
func (s *sheet) skip(line string, cells []string) {
	s.noteTitle(line)
	bare := bareWords(line)
	switch {
	case startsLikeRow(words(separators.Replace(line))), startsLikeRow(bare), hasEventAndCount(bare), isAssignedCount(line):
		s.leaveOut(line)
	case s.rows > 0 && (hasLabelAndNumber(cells) || hasLabelAndNumber(bare)):
		s.afterLastRow.add(unusedLine{s.line, line})
	}
}

// bareWords returns a line's names and numbers without the signs around them, such as those of markup and lists.
func bareWords(line string) (bare []string) {
	isSign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./", r)
	}
	for word := range strings.FieldsFuncSeq(line, isSign) {
		if word = strings.Trim(word, "_-."); word != "" {
			bare = append(bare, word)
		}
	}
	return bare
}

func hasLabelAndNumber(cells []string) bool {
	return len(cells) > 1 && !isRemark(cells[0]) && slices.ContainsFunc(cells, isCountLike)
}

// hasEventAndCount reports whether a count follows an event's name, wherever in the line.
func hasEventAndCount(cells []string) bool {
	for i := 1; i < len(cells); i++ {
		if isCountLike(cells[i]) && isTypicalEvent(cells[i-1]) {
			return true
		}
	}
	return false
}

// isAssignedCount reports whether a line is NAME=COUNT or NAME:COUNT, where the name may hold those signs too.
func isAssignedCount(line string) bool {
	i := strings.LastIndexAny(line, "=:")
	return i > 0 && isSurelyEvent(strings.TrimSpace(line[:i])) && isNumber(strings.TrimSpace(line[i+1:]))
}

var separators = strings.NewReplacer("|", "  ", ";", "  ", `"`, "  ", ", ", "  ")

// startsLikeRow reports whether the first words have an event's name, alone or beside a count.
func startsLikeRow(cells []string) bool {
	for i, cell := range cells[:min(len(cells), 5)] {
		name, _, _ := strings.Cut(cell, ",")
		if isTypicalEvent(name) && (i == 0 || slices.ContainsFunc(cells[:i], isCountLike)) {
			return true
		}
	}
	return false
}

var typicalEvent = pattern(`^(` +
	`(?i:cycles|instructions|branches|cs|faults|migrations|[\w-]+-(clock|faults|switches|migrations|cycles|misses|references|loads|stores))` +
	`|[A-Z][A-Z\d]*_[A-Z\d_]+(\.\w+)*|[a-z\d]+_\w+\.\w{3,}|r[\da-f]{3,}|\w+/[^/]+/\w*` +
	`)(:\S*)?$`)

// isTypicalEvent is stricter than isSurelyEvent: a word that it accepts would hardly stand in other text.
func isTypicalEvent(word string) bool {
	return len(word) <= maxName && (isOneWordAlias(word) || typicalEvent().MatchString(word))
}

func (l unusedLine) String() string {
	return fmt.Sprintf("line %d (%.60q)", l.number, strings.Join(strings.Fields(l.text), " "))
}

func (u unused) String() string {
	var lines []string
	for _, line := range u.first {
		lines = append(lines, line.String())
	}
	return listed(lines, u.total)
}

// listed joins the first few of total items.
func listed(items []string, total int) string {
	return text.AndMore(items[:min(len(items), mostNamed)], total)
}

// report adds a finding on rows that were left out.
func (s *sheet) report(severity profile.Severity, events []string, format string, args ...any) {
	s.findings = append(s.findings, profile.Finding{
		Rule: rule.LeftOut.ID(), Severity: severity, Events: append([]string{}, events...), Message: fmt.Sprintf(format, args...),
	})
}
