// Package formula reads and evaluates arithmetic over event counts, in the
// notation of perf's metric files. NaN stands for a figure that was not
// measured, and spreads to every result that depends on it.
package formula

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The limits on one formula.
const (
	MaxLength  = 8 << 10
	MaxNesting = 100
)

// An Expr is a parsed formula whose names are not yet resolved.
type Expr struct {
	op    operation
	value float64
	name  string
	args  []*Expr
}

// Number returns the formula that is one constant.
func Number(value float64) *Expr { return &Expr{op: opNumber, value: value} }

// Name returns the formula that is one name.
func Name(name string) *Expr { return &Expr{op: opName, name: name} }

// Truth returns the constant 1 or 0.
func Truth(holds bool) *Expr { return Number(truth(holds)) }

// An Error points at the place in a formula that cannot be read.
type Error struct {
	Source  string
	Offset  int // in bytes
	Problem string
}

// Column counts characters from 1.
func (e *Error) Column() int { return utf8.RuneCountInString(e.Source[:e.Offset]) + 1 }

func (e *Error) Error() string {
	const reach = 36 // characters shown on each side
	line := []rune(strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return ' '
		}
		return r
	}, e.Source))
	at := e.Column() - 1
	from, to := max(0, at-reach), min(len(line), at+reach)
	return fmt.Sprintf("column %d: %s\n    %s\n    %s^", e.Column(), e.Problem, string(line[from:to]), strings.Repeat(" ", at-from))
}

// Parse reads a formula. A mistake in it is reported as an *Error.
//
// The grammar is that of tools/perf/util/expr.y, with more comparisons:
//
//	choice  = binary ["if" binary "else" choice]
//	binary  = operand {OPERATOR operand}
//	operand = ("+" | "-") operand | NUMBER | NAME | NAME "(" choice {"," choice} ")" | "(" choice ")"
func Parse(source string) (*Expr, error) {
	if len(source) > MaxLength {
		return nil, fmt.Errorf("the formula is longer than the limit of %d bytes; "+
			"split it into metrics that refer to each other", MaxLength)
	}
	tokens, err := tokenize(source)
	if err != nil {
		return nil, err
	}
	p := parser{source: source, tokens: tokens}
	e := p.choice()
	p.expect("")
	if p.err != nil {
		return nil, p.err
	}
	return e, nil
}

// A parser keeps its first error and then sees the end of the formula, so its methods need no error checks.
type parser struct {
	source string
	tokens []token // those not yet read
	err    error
}

// peek returns a token without text at the end of the formula.
func (p *parser) peek() token {
	if len(p.tokens) == 0 {
		return token{offset: len(p.source)}
	}
	return p.tokens[0]
}

func (p *parser) next() token {
	t := p.peek()
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return t
}

// accept reads the next token if it is that operator, bracket or keyword.
func (p *parser) accept(text string) bool {
	if p.peek().text != text {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(p.peek())
	}
}

func (p *parser) fail(at token, format string, args ...any) {
	if p.err == nil {
		p.err = &Error{Source: p.source, Offset: at.offset, Problem: fmt.Sprintf(format, args...)}
	}
	p.tokens = nil
}

func (p *parser) unexpected(t token) {
	switch {
	case t.text == "":
		p.fail(t, `the formula ends early; an event, a number, an "else" or a ")" is missing`)
	case t.leaf != nil:
		p.fail(t, "an operator is missing before %s", t.text)
	default:
		p.fail(t, "%q cannot stand here", t.text)
	}
}

func (p *parser) choice() *Expr {
	then := p.binary(1)
	if !p.accept("if") {
		return then
	}
	if p.peek().text == "else" {
		p.fail(p.peek(), `a condition is missing between "if" and "else"`)
	}
	condition := p.binary(1)
	p.expect("else")
	return &Expr{op: opChoose, args: []*Expr{condition, then, p.choice()}}
}

// binary reads operands joined by operators of the given precedence or a higher one.
func (p *parser) binary(lowest int) *Expr {
	left := p.operand()
	for p.peek().precedence >= lowest {
		operator := p.next()
		right := p.binary(operator.precedence + 1)
		if operator.op == opXor && right.op == opNumber && right.value != 1 {
			p.fail(operator, "^ is exclusive or, as in perf; write a power as a product")
		}
		left = &Expr{op: operator.op, args: []*Expr{left, right}}
	}
	return left
}

func (p *parser) operand() *Expr {
	t := p.next()
	switch {
	case t.text == "+" || t.text == "-":
		return &Expr{op: t.op, args: []*Expr{Number(0), p.operand()}}
	case t.text == "(":
		inner := p.choice()
		p.expect(")")
		return inner
	case t.leaf == nil:
		p.unexpected(t)
		return Number(0)
	case p.peek().text == "(":
		return p.call(t)
	}
	return t.leaf
}

func (p *parser) call(function token) *Expr {
	op, computes := functions[function.text]
	if !computes && !slices.Contains(machineFunctions, function.text) {
		p.fail(function, "%s is no function; use min, max, first, d_ratio or has_event, or put * before the bracket",
			function.text)
	}
	p.expect("(")
	args := []*Expr{p.choice()}
	for p.accept(",") {
		args = append(args, p.choice())
	}
	p.expect(")")
	if !computes {
		if len(args) != 1 || args[0].op != opName {
			p.fail(function, "%s takes one name", function.text)
		}
		return Name(function.text + "(" + args[0].name + ")")
	}
	if len(args) < 2 || op == opDivide && len(args) > 2 {
		p.fail(function, "%s takes two arguments", function.text)
	}
	result := args[0]
	for _, arg := range args[1:] {
		result = &Expr{op: op, args: []*Expr{result, arg}}
	}
	return result
}

// machineFunctions ask about the machine, so a whole call is one name for Compile to resolve.
var machineFunctions = []string{"has_event", "source_count", "aggr_nr", "strcmp_cpuid_str"}

// SplitCall takes apart the name that stands for a question about the machine, such as has_event(cycles).
// The function is in lower case. Any other name comes back as a function without an argument.
func SplitCall(name string) (function, argument string) {
	function, argument, _ = strings.Cut(strings.TrimSuffix(name, ")"), "(")
	return strings.ToLower(function), argument
}
