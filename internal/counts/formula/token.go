package formula

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/hwprof/hwprof/internal/machine/eventname"
)

// A token is a number, a name, an operator, a bracket, a comma or a keyword.
type token struct {
	text   string // as written
	offset int

	leaf       *Expr // of a number or a name
	op         operation
	precedence int // of a binary operator, from 1 up; a higher one binds tighter
}

// punctuation lists "<=" before "<", and so on, so that the longer one matches.
var punctuation = [...]token{
	{text: "||", op: opOr, precedence: 1}, {text: "|", op: opOr, precedence: 1},
	{text: "^", op: opXor, precedence: 2},
	{text: "&&", op: opAnd, precedence: 3}, {text: "&", op: opAnd, precedence: 3},
	{text: "==", op: opEqual, precedence: 4}, {text: "!=", op: opNotEqual, precedence: 4},
	{text: "<=", op: opLessOrEqual, precedence: 4}, {text: "<", op: opLess, precedence: 4},
	{text: ">=", op: opGreaterOrEqual, precedence: 4}, {text: ">", op: opGreater, precedence: 4},
	{text: "+", op: opAdd, precedence: 5}, {text: "-", op: opSubtract, precedence: 5},
	{text: "*", op: opMultiply, precedence: 6}, {text: "/", op: opDivide, precedence: 6},
	{text: "%", op: opRemainder, precedence: 6},
	{text: "("}, {text: ")"}, {text: ","},
}

var (
	numberPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	})
	// An equals sign belongs to a name in a modifier, such as :cmask=1, and between perf's two @.
	wordPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^#?(?:@[-\w.:=,?\\]*@|:\w+=\w+|\\+[-,=]|[\pL\w.:@])+`)
	})
)

func tokenize(source string) ([]token, error) {
	var tokens []token
	depth := 0
	for offset := 0; offset < len(source); {
		r, size := utf8.DecodeRuneInString(source[offset:])
		if unicode.IsSpace(r) {
			offset += size
			continue
		}
		next, problem := scan(source[offset:])
		switch next.text {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth > MaxNesting {
			problem = "brackets nest deeper than the limit of " + strconv.Itoa(MaxNesting)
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
	for _, operator := range punctuation {
		if strings.HasPrefix(rest, operator.text) {
			return operator, ""
		}
	}
	if rest[0] == '"' || rest[0] == '\'' {
		name, _, closed := strings.Cut(rest[1:], rest[:1])
		if !closed || name == "" {
			return token{}, "a quote must hold a name and be closed"
		}
		return token{text: rest[:len(name)+2], leaf: Name(name)}, ""
	}
	word, digits := scanWord(rest), numberPattern().FindString(rest)
	if digits != "" && len(digits) >= len(word) {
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
	switch word {
	case "if", "else":
		return token{text: word}, ""
	case "NaN":
		return token{text: word, leaf: Number(math.NaN())}, ""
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
		stem, _, _ := strings.Cut(last, ":")
		if !isPlain(stem) {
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
	return eventname.Parse(strings.Join(parts, "/")).String()
}
