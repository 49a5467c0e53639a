package event

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/machine/eventname"
)

const digits = "0123456789"

// cutName separates an event's name from its modifiers.
func cutName(item string) (name string, modifiers []string, err error) {
	if eventname.IsWatchpoint(item) {
		return cutWatchpoint(item)
	}
	// perf prints NAME [PMU] where it does not merge PMUs.
	if event, pmu, ok := strings.Cut(item, " ["); ok && strings.HasSuffix(pmu, "]") && !strings.Contains(event, "=") {
		return cutTerms(strings.TrimSuffix(pmu, "]"), event+"/")
	}
	head, rest, hasSlash := strings.Cut(item, "/")
	if hasSlash && head != "" && !strings.Contains(head, "=") {
		return cutTerms(head, rest)
	}
	parts := eventname.Split(item, ':')
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	n := 1
	if len(parts) > 1 && !isModifier(parts[1]) {
		n = 2 // a tracepoint
	}
	name = strings.Join(parts[:n], ":")
	switch {
	case parts[0] == "":
		return "", nil, errors.New("the event's name is missing; write NAME:MODIFIER, such as cpu-clock:sa=1000000")
	case strings.Contains(name, "="):
		return "", nil, errors.New("a modifier follows its event after a colon, such as page-faults:sa=100")
	case strings.ContainsFunc(name, eventname.IsBlank):
		return "", nil, errors.New("an event's name has no spaces; separate events with commas, and modifiers with colons")
	}
	return usualName(name), parts[n:], nil
}

// cutWatchpoint reads mem:PLACE[/LENGTH][:ACCESS], then perhaps /TERMS/, then modifiers.
func cutWatchpoint(item string) (name string, modifiers []string, err error) {
	name, rest := eventname.CutWatchpoint(item)
	if terms, ok := strings.CutPrefix(rest, "/"); ok {
		return cutTerms(name, terms)
	}
	return strings.TrimSpace(name), eventname.Split(rest, ':')[1:], nil
}

func isModifier(word string) bool {
	keywords := []string{"", "sa", "freq", "ops", "ldlat", "cmask", "name", "inv", "edge"}
	return strings.Contains(word, "=") || isLetterModifier(word) || slices.Contains(keywords, strings.ToLower(word))
}

// cutTerms reads PMU/TERM,…/MODIFIERS, where an event may stand for the PMU.
// The terms that perf uses for what we say with modifiers become modifiers.
func cutTerms(head, rest string) (name string, modifiers []string, err error) {
	list := eventname.Split(rest, '/')[0]
	if list == rest {
		return "", nil, errors.New("the closing slash is missing; the form is cpu/event=0xd1,umask=0x08/")
	}
	var terms []string
	for _, term := range eventname.Split(list, ',') {
		key, value, hasValue := strings.Cut(term, "=")
		key = strings.ToLower(strings.TrimFunc(key, eventname.IsBlank))
		switch {
		case key == "name":
			modifiers = append(modifiers, "name="+value)
		case eventname.Steers(key):
			modifiers = append(modifiers, term)
		case key != "":
			// perf prints cpu_core/cycles:u/, with the modifiers inside.
			words := strings.Split(strings.Join(strings.FieldsFunc(term, eventname.IsBlank), ""), ":")
			if hasValue && !strings.Contains(key, ":") {
				words = []string{strings.Join(words, ":")}
			}
			terms, modifiers = append(terms, cmp.Or(cacheEventName(words[0]), words[0])), append(modifiers, words[1:]...)
		}
	}
	rest = strings.TrimSpace(rest[len(list)+1:])
	if rest != "" {
		modifiers = append(modifiers, eventname.Split(strings.TrimPrefix(rest, ":"), ':')...)
	}
	head = strings.TrimSpace(head)
	event := nameInSlashes(head, terms)
	if event != "" {
		name, more, err := cutName(event)
		return name, append(more, modifiers...), err
	}
	if strings.Contains(head, ":") {
		return "", nil, fmt.Errorf("%s takes no %s; leave it out", head, strings.Join(terms, ","))
	}
	return head + "/" + strings.Join(terms, ",") + "/", modifiers, nil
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
