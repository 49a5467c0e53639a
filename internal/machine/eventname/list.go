package eventname

import (
	"errors"
	"strings"
	"unicode"
)

// SplitList cuts a list at commas and line ends, but not inside pmu/…/, quotes or a
// number such as sa=1,000. The members of a group, {a,b}:u, become a:u and b:u.
func SplitList(list string) ([]string, error) {
	var items []string
	groupStart := -1 // an index into items
	for rest := list; rest != ""; {
		end := itemLength(rest)
		item, delimiter := strings.TrimFunc(rest[:end], IsBlank), rest[end:min(end+1, len(rest))]
		rest = rest[end+len(delimiter):]
		if item != "" && delimiter != "{" { // what stands before a brace is the group's name
			items = append(items, item)
		}
		switch {
		case delimiter == "{" && groupStart < 0:
			groupStart = len(items)
		case delimiter == "}" && groupStart >= 0:
			end = itemLength(rest)
			modifiers := strings.TrimFunc(rest[:end], IsBlank)
			if modifiers != "" && modifiers[0] != ':' {
				return nil, errors.New("a comma or a colon must follow the braces of a group, as in {cycles,instructions}:u")
			}
			for i := groupStart; i < len(items); i++ {
				items[i] += modifiers
			}
			groupStart, rest = -1, rest[end:]
		case delimiter == "{" || delimiter == "}":
			return nil, errUnpairedBraces
		}
	}
	if groupStart >= 0 {
		return nil, errUnpairedBraces
	}
	return items, nil
}

var errUnpairedBraces = errors.New("the braces do not pair up; leave them out, since hwprof forms groups by itself")

// itemLength returns the length of the spec that list starts with.
func itemLength(list string) int {
	inTerms, inModifiers, hasValue := false, false, false
	for i := 0; i < len(list); i++ {
		switch list[i] {
		case '\n':
			return i
		case '{', '}':
			if !inTerms {
				return i
			}
		case ',':
			if !inTerms && (!inModifiers || !groupsDigits(list, i)) {
				return i
			}
		case '/':
			// After a colon, a slash may also be in a label or before a watchpoint's length.
			inTerms = !inTerms && (!inModifiers || !hasValue && startsTermList(list[i+1:]))
			inModifiers = inModifiers || !inTerms
		case ':':
			inModifiers = inModifiers || !inTerms
		case '=':
			hasValue = true
			i += QuotedLength(list[i:])
		}
	}
	return len(list)
}

// startsTermList reports whether text starts with a term that says how to sample, or with name=.
func startsTermList(text string) bool {
	key := text[:max(strings.IndexAny(text, "=,/"), 0)]
	return key == "name" || Steers(key)
}

// IsBlank reports whether r is white space, or the byte-order mark that a pasted list may start with.
func IsBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// groupsDigits reports whether the comma at i stands inside a number. No event
// is named by digits alone.
func groupsDigits(list string, i int) bool {
	const digits = "0123456789"
	after := list[i+1:]
	rest := strings.TrimLeft(after, digits)
	return strings.ContainsAny(list[i-1:i], digits) && rest != after && (rest == "" || strings.ContainsAny(rest[:1], ",: \t\r\n"))
}
