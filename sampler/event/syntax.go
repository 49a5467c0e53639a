package event

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

const digits = "0123456789"

// split cuts a list at commas and line ends, but not inside pmu/…/ or a
// number such as sa=1,000.
func split(list string) []string {
	var items []string
	start, inTerms, inModifiers := 0, false, false
	for i := 0; i <= len(list); i++ {
		switch {
		case i == len(list), list[i] == '\n', list[i] == ',' && !inTerms && (!inModifiers || !groupsDigits(list, i)):
			if item := strings.TrimFunc(list[start:i], isBlank); item != "" {
				items = append(items, item)
			}
			start, inTerms, inModifiers = i+1, false, false
		case list[i] == '/' && !inModifiers:
			inTerms, inModifiers = !inTerms, inTerms
		case list[i] == ':' && !inTerms:
			inModifiers = true
		}
	}
	return items
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// groupsDigits reports whether the comma at i stands inside a number. No event
// is named by digits alone.
func groupsDigits(list string, i int) bool {
	after := list[i+1:]
	rest := strings.TrimLeft(after, digits)
	return strings.ContainsAny(list[i-1:i], digits) && rest != after && (rest == "" || strings.ContainsAny(rest[:1], ",: \t\r\n"))
}

// cutName separates an event's name from its modifiers.
func cutName(item string) (name string, modifiers []string, err error) {
	if strings.HasPrefix(item, "{") || strings.HasSuffix(item, "}") {
		return "", nil, errors.New("hwprof forms groups by itself; leave out the braces")
	}
	if i := strings.IndexAny(item, ":/"); i > 0 && item[i] == '/' {
		return cutTerms(item[:i], item[i+1:])
	}
	parts := strings.Split(item, ":")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	n := 1
	switch {
	case len(parts) == 1:
	case strings.EqualFold(parts[0], "mem"):
		n = 2
		if len(parts) > 2 && parts[2] != "" && strings.Trim(strings.ToLower(parts[2]), "rwx") == "" {
			n = 3
		}
	case !isModifier(parts[1]):
		n = 2 // a tracepoint
	}
	name = strings.Join(parts[:n], ":")
	switch {
	case parts[0] == "":
		return "", nil, errors.New("the event's name is missing; write NAME:MODIFIER, such as cpu-clock:sa=1000000")
	case strings.Contains(name, "="):
		return "", nil, errors.New("a modifier follows its event after a colon, such as page-faults:sa=100")
	case strings.ContainsFunc(name, isBlank):
		return "", nil, errors.New("an event's name has no spaces; separate events with commas, and modifiers with colons")
	}
	return name, parts[n:], nil
}

func isModifier(word string) bool {
	keywords := []string{"", "sa", "freq", "ops", "ldlat", "cmask", "name", "inv", "edge"}
	return strings.Contains(word, "=") || isLetterModifier(word) || slices.Contains(keywords, strings.ToLower(word))
}

// cutTerms reads pmu/TERM,…/MODIFIERS. The terms that perf uses for what we
// say with modifiers become modifiers.
func cutTerms(pmu, rest string) (name string, modifiers []string, err error) {
	list, rest, closed := strings.Cut(rest, "/")
	if !closed {
		return "", nil, errors.New("the closing slash is missing; the form is cpu/event=0xd1,umask=0x08/")
	}
	var terms []string
	for term := range strings.SplitSeq(list, ",") {
		term = strings.Join(strings.FieldsFunc(term, isBlank), "")
		key, _, _ := strings.Cut(strings.ToLower(term), "=")
		switch key {
		case "period", "sa", "freq", "name":
			modifiers = append(modifiers, term)
		default:
			if term != "" {
				terms = append(terms, term)
			}
		}
	}
	if rest = strings.TrimSpace(rest); rest != "" {
		modifiers = append(modifiers, strings.Split(strings.TrimPrefix(rest, ":"), ":")...)
	}
	return strings.TrimSpace(pmu) + "/" + strings.Join(terms, ",") + "/", modifiers, nil
}

var (
	// decimal is 2000, 2_000, 2,000, 2e3, 2.5e3 or 2k. A bare 2.000 is left
	// out: it is two thousand to half the world.
	decimal = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d+(_\d+)*|\d{1,3}(,\d{3})+|\d+(\.\d+)?e\+?\d\d?)$`)
	})
	errNotNumber = errors.New("not a whole number")
)

func parseNumber(s string) (uint64, error) {
	s = strings.ToLower(s)
	if strings.HasPrefix(s, "0x") {
		return strconv.ParseUint(s, 0, 64)
	}
	s = strings.NewReplacer("k", "e3", "m", "e6", "g", "e9").Replace(s)
	if !decimal().MatchString(s) {
		return 0, errNotNumber
	}
	n, ok := new(big.Rat).SetString(strings.NewReplacer("_", "", ",", "").Replace(s))
	switch {
	case !ok || !n.IsInt():
		return 0, errNotNumber
	case !n.Num().IsUint64():
		return 0, strconv.ErrRange
	}
	return n.Num().Uint64(), nil
}

// positive reads the value of a modifier. The kernel takes periods of 63 bits.
func positive(key, value, example string) (uint64, error) {
	n, err := parseNumber(value)
	switch {
	case errors.Is(err, strconv.ErrRange) || n > math.MaxInt64:
		return 0, fmt.Errorf("%s= is too large: the most is %d", key, math.MaxInt64)
	case err != nil || n == 0:
		return 0, fmt.Errorf("%s= takes a whole number of 1 or more, such as %s=%s", key, key, example)
	}
	return n, nil
}
