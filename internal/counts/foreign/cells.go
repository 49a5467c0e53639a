package foreign

import (
	"encoding/csv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A separator stands between the cells of a line.
type separator rune

// blanks separates cells by any run of white space.
const blanks separator = ' '

// split returns a line's cells, trimmed, without empty ones at the end.
func (sep separator) split(line string) (cells []string) {
	switch {
	case sep == blanks:
		return words(line)
	case strings.Contains(line, `"`):
		r := csv.NewReader(strings.NewReader(line))
		r.Comma, r.LazyQuotes, r.TrimLeadingSpace = rune(sep), true, sep != '\t'
		cells, _ = r.Read() // with LazyQuotes, one line always parses
	default:
		cells = strings.Split(line, string(sep))
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
		if sep == '|' {
			cells[i] = withoutEmphasis(cells[i])
		}
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	if sep == '|' && len(cells) > 0 && cells[0] == "" { // the frame of a drawn table
		cells = cells[1:]
	}
	return cells
}

// withoutEmphasis removes Markdown's marks for bold, italics and code from around a whole cell.
func withoutEmphasis(cell string) string {
	for len(cell) > 2 && cell[0] == cell[len(cell)-1] && strings.Contains("*_`", cell[:1]) {
		cell = cell[1 : len(cell)-1]
	}
	return cell
}

// emptyAtEnd returns the number of cells that split leaves out.
func (sep separator) emptyAtEnd(line string) int {
	if sep == blanks || sep == '|' { // neither marks a cell at the end of a line
		return 0
	}
	return strings.Count(line[len(strings.TrimRight(line, " "+string(sep))):], string(sep))
}

// words splits at white space, but keeps together a number whose digits are
// grouped by single spaces, "<not counted>" and likwid's "NAME STAT".
func words(line string) (cells []string) {
	start, lastStart, lastEnd, grouped := -1, 0, 0, false
	for i, r := range line + " " {
		if !unicode.IsSpace(r) {
			if start < 0 {
				start = i
			}
			continue
		}
		if start < 0 {
			continue
		}
		word := line[start:i]
		adjacent := len(cells) > 0 && utf8.RuneCountInString(line[lastEnd:start]) == 1 && line[lastEnd] != '\t'
		switch {
		case adjacent && grouped && isGroup(word):
			grouped = len(word) == 3
			cells[len(cells)-1] = line[lastStart:i]
		case adjacent && (strings.EqualFold(word, "STAT") || strings.EqualFold(line[lastStart:lastEnd], "<not")):
			grouped = false
			cells[len(cells)-1] = line[lastStart:i]
		default:
			lastStart, grouped = start, len(word) <= 3 && isDigits(word) && word[0] != '0'
			cells = append(cells, word)
		}
		start, lastEnd = -1, i
	}
	return cells
}

// isGroup reports whether a word can go on a number: three digits, and perhaps its decimals.
func isGroup(word string) bool {
	return len(word) >= 3 && isDigits(word[:3]) && (len(word) == 3 || (word[3] == '.' || word[3] == ',') && isDigits(word[4:]))
}

func isDigits(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

func leadingDigits(s string) string {
	end := 0
	for end < len(s) && s[end] >= '0' && s[end] <= '9' {
		end++
	}
	return s[:end]
}

// isName reports whether a cell could be the name of an event.
func isName(cell string) bool {
	first, _ := utf8.DecodeRuneInString(cell)
	return (unicode.IsLetter(first) || first == '_') && !strings.ContainsFunc(cell, unicode.IsSpace) &&
		!strings.HasSuffix(cell, ",") && !strings.HasSuffix(cell, ";") && !isAbsent(cell)
}

// isSurelyEvent tells the name of an event from the first word of a sentence.
func isSurelyEvent(cell string) bool {
	switch strings.ToLower(cell) {
	case "cycles", "instructions", "branches", "faults", "cs", "migrations", "slots":
		return true
	}
	return isOneWordAlias(cell) || isName(cell) && strings.ContainsAny(strings.TrimRight(cell, ".:"), "._-/:")
}

// isOneWordAlias knows those of hwprof's aliases that nothing else marks as events. In small letters they are common words.
func isOneWordAlias(cell string) bool { return cell == "LOADS" || cell == "STORES" }

// cutStat removes the suffix that likwid gives to its sums over cores.
func cutStat(name string) (string, bool) {
	const suffix = " STAT"
	n := len(name) - len(suffix)
	if n > 0 && strings.EqualFold(name[n:], suffix) {
		return strings.TrimSpace(name[:n]), true
	}
	return name, false
}
