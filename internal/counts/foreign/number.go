package foreign

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// largest is above any count of a 64-bit counter, and smallest below any time
// or energy. Between them, every ratio is finite.
const smallest, largest = 1e-15, 1 << 65

// isAbsent reports whether a cell stands for a count that was not taken.
func isAbsent(cell string) bool {
	switch strings.ToLower(cell) {
	case "<not counted>", "<not supported>", "", "-", "–", "—", "n/a", "#n/a", "na", "nan", "-nan", "null":
		return true
	}
	return false
}

func isUnsupported(cell string) bool { return strings.EqualFold(cell, "<not supported>") }

func isNumber(cell string) bool {
	_, ok := parseNumeral(cell)
	return ok
}

func isValue(cell string) bool { return isNumber(cell) || isAbsent(cell) }

// A numeral is a number as far as it can be read without the rest of the file. Its marks are its dots and commas,
// each of which either starts the decimals or groups digits, depending on the locale.
type numeral struct {
	value float64 // with a doubtful mark read as the decimal one
	// decimal and grouping are the marks whose role this number proves, as 1,234.5 does for both; else 0.
	decimal, grouping rune
	// doubtful is the mark in 1,234 or 1.234, which could be either.
	doubtful rune
}

func parseNumeral(cell string) (n numeral, ok bool) {
	const longest = 64
	cell = strings.TrimPrefix(cell, "+")
	if cell == "" || len(cell) > longest || cell[0] < '0' || cell[0] > '9' {
		return n, false
	}
	// Most cells are digits, or decimals that could be nothing else.
	whole, decimals, dotted := strings.Cut(cell, ".")
	if isDigits(whole) && (!dotted || isDigits(decimals) && len(decimals) != 3) {
		if dotted {
			n.decimal = '.'
		}
		return n.withValue(cell)
	}
	mantissa, exponent, scientific := strings.Cut(strings.ToLower(cell), "e")
	var groups []string
	var between []rune
	start := 0
	for i, r := range mantissa {
		if r >= '0' && r <= '9' {
			continue
		}
		if !strings.ContainsRune(".,'’_", r) && !unicode.IsSpace(r) {
			return n, false
		}
		groups, between, start = append(groups, mantissa[start:i]), append(between, r), i+len(string(r))
	}
	groups = append(groups, mantissa[start:])
	fraction := ""
	k := len(between) - 1
	if k >= 0 && (between[k] == '.' || between[k] == ',') && (k == 0 || between[k-1] != between[k]) {
		mark := between[k]
		fraction, groups, between = groups[k+1], groups[:k+1], between[:k]
		if k == 0 && len(fraction) == 3 && len(groups[0]) <= 3 && groups[0][0] != '0' && !scientific {
			n.doubtful = mark
		} else {
			n.decimal = mark
		}
	}
	for i, mark := range between {
		// Indian grouping has pairs before the last three digits.
		size := len(groups[i+1])
		if mark != between[0] || len(groups[0]) > 3 || size != 3 && (size != 2 || i == len(between)-1) {
			return n, false
		}
		n.grouping = mark
	}
	plain := strings.Join(groups, "") + "." + fraction
	if scientific {
		plain += "e" + exponent
	}
	return n.withValue(plain)
}

func (n numeral) withValue(plain string) (numeral, bool) {
	var err error
	n.value, err = strconv.ParseFloat(plain, 64)
	return n, err == nil && n.value < largest && (n.value == 0 || n.value >= smallest)
}

// marks is what a file's numbers prove about its dots and commas.
type marks struct {
	dotGroups, commaGroups, dotDecimal, commaDecimal bool
}

func (m *marks) learn(cell string) {
	if n, ok := parseNumeral(cell); ok {
		m.dotGroups, m.commaGroups = m.dotGroups || n.grouping == '.', m.commaGroups || n.grouping == ','
		m.dotDecimal, m.commaDecimal = m.dotDecimal || n.decimal == '.', m.commaDecimal || n.decimal == ','
	}
}

// settle returns an error unless the doubtful mark in a cell can be taken to group digits. The comma of 1,234 can
// unless the file has decimal commas. The dot of 1.234 can only if other numbers in the file show that locale.
func (m marks) settle(cell string) error {
	n, _ := parseNumeral(cell)
	if n.doubtful == ',' && (m.commaGroups || !m.commaDecimal && !m.dotGroups) ||
		n.doubtful == '.' && (m.dotGroups || m.commaDecimal && !m.commaGroups) {
		return nil
	}
	return fmt.Errorf("%s is ambiguous: its %q may group digits or start decimals; write it as %.0f, or with another number of decimals",
		cell, string(n.doubtful), n.value*1000)
}

// proveGrouping reports whether other numbers have shown that the mark in a cell such as 1,200 groups digits.
func (m marks) proveGrouping(cell string) bool {
	english, continental := m.commaGroups || m.dotDecimal, m.dotGroups || m.commaDecimal
	if english == continental {
		return false
	}
	n, _ := parseNumeral(cell)
	return english && n.doubtful == ',' || continental && n.doubtful == '.'
}

// fractional reads a time, a ratio or a percentage, whose only mark is the decimal one.
func fractional(cell string) (float64, bool) {
	n, ok := parseNumeral(strings.TrimSpace(strings.TrimSuffix(cell, "%")))
	return n.value, ok
}
