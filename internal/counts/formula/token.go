package formula

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// A token is a number, a name, or an operator.
type token struct {
	text   string // as written
	offset int
	symbol string // what the expr parser is given for an operator
	op     operation
	leaf   *Expr
}

// operators lists the longer of two like operators first. perf's | ^ & are no
// operators of the expr parser, so each level of precedence borrows one that
// ranks the same there.
var operators = [...]token{
	{text: "||", symbol: "||", op: opOr}, {text: "|", symbol: "||", op: opOr},
	{text: "^", symbol: "&&", op: opXor},
	{text: "&&", symbol: "==", op: opAnd}, {text: "&", symbol: "==", op: opAnd},
	{text: "==", symbol: "..", op: opEqual}, {text: "!=", symbol: "..", op: opNotEqual},
	{text: "<=", symbol: "..", op: opLessOrEqual}, {text: "<", symbol: "..", op: opLess},
	{text: ">=", symbol: "..", op: opGreaterOrEqual}, {text: ">", symbol: "..", op: opGreater},
	{text: "+", symbol: "+", op: opAdd}, {text: "-", symbol: "-", op: opSubtract},
	{text: "*", symbol: "*", op: opMultiply}, {text: "/", symbol: "/", op: opDivide}, {text: "%", symbol: "%", op: opRemainder},
	{text: "(", symbol: "("}, {text: ")", symbol: ")"}, {text: ",", symbol: ","},
}

// "a if c else b" has the shape of "a ? c : b", so the parser can take it as
// that; only the meaning of the three parts differs.
var keywords = map[string]string{"if": "?", "else": ":"}

var (
	numberPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	})
	// An equals sign belongs to a name only in a modifier, such as :cmask=1.
	wordPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^#?(?::\w+=\w+|\\[-,=]|[\pL\w.:@])+`)
	})
)

func tokenize(source string) ([]token, error) {
	var tokens []token
	depth := 0
	for offset := 0; offset < len(source); {
		if r, size := utf8.DecodeRuneInString(source[offset:]); unicode.IsSpace(r) {
			offset += size
			continue
		}
		next, problem := scan(source[offset:])
		switch {
		case next.symbol == "(":
			if depth++; depth > MaxNesting {
				problem = "brackets nest deeper than the limit of " + strconv.Itoa(MaxNesting)
			}
		case next.symbol == ")":
			depth--
		case next.symbol == ":" && len(tokens) > 0 && tokens[len(tokens)-1].symbol == "?":
			problem = `a condition is missing between "if" and "else"`
		}
		if problem != "" {
			return nil, &Error{Source: source, Offset: offset, Problem: problem}
		}
		next.offset = offset
		tokens = append(tokens, next)
		offset += len(next.text)
	}
	return tokens, nil
}

// scan reads the token that rest starts with.
func scan(rest string) (next token, problem string) {
	for _, operator := range operators {
		if strings.HasPrefix(rest, operator.text) {
			return operator, ""
		}
	}
	if quote := rest[:1]; quote == `"` || quote == "'" {
		name, _, closed := strings.Cut(rest[1:], quote)
		if !closed || name == "" {
			return token{}, "a quote must hold a name and be closed"
		}
		return token{text: rest[:len(name)+2], leaf: Name(name)}, ""
	}
	word := scanWord(rest)
	if digits := numberPattern().FindString(rest); digits != "" && len(digits) >= len(word) {
		value, err := strconv.ParseFloat(digits, 64)
		if err != nil {
			return token{}, "this number is too large"
		}
		return token{text: digits, leaf: Number(value)}, ""
	}
	if word == "" {
		r, _ := utf8.DecodeRuneInString(rest)
		return token{}, strconv.QuoteRune(r) + " has no meaning in a formula; the operators are + - * / % < > <= >= == != & | ^"
	}
	if symbol, ok := keywords[word]; ok {
		return token{text: word, symbol: symbol}, ""
	}
	return token{text: word, leaf: Name(eventSpec(word))}, ""
}

// scanWord reads a name. A dash joins words of letters and digits alone, as in
// L1-dcache-loads. Vendors' names have no dashes, so L1_MISS-L2_MISS subtracts.
func scanWord(rest string) string {
	word := wordPattern().FindString(rest)
	end := len(word)
	for last := word; isPlain(last) && strings.HasPrefix(rest[end:], "-"); {
		last = wordPattern().FindString(rest[end+1:])
		if stem, _, _ := strings.Cut(last, ":"); !isPlain(stem) {
			break
		}
		end += 1 + len(last)
	}
	return rest[:end]
}

func isPlain(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.IsLetter(first) && !strings.ContainsAny(word, "_.:@")
}

// eventSpec turns perf's way to write an event inside a formula, where @
// stands for / and a backslash protects the next character, into an event spec.
func eventSpec(word string) string {
	word = strings.ReplaceAll(word, `\`, "")
	parts := strings.Split(word, "@")
	if len(parts) != 3 {
		return word
	}
	name := eventname.Parse(strings.Join(parts, "/"))
	return name.String()
}
