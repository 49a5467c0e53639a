// Package formula reads and evaluates arithmetic over event counts, in the
// notation of perf's metric files. NaN stands for a figure that was not
// measured, and spreads to every result that depends on it.
package formula

import (
	"errors"
	"fmt"
	"math"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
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
// Event names are no identifiers to the expr parser, so it is given the
// operators as they are and a placeholder for every other token.
func Parse(source string) (*Expr, error) {
	if len(source) > MaxLength {
		return nil, fmt.Errorf("the formula is longer than the limit of %d bytes; split it into metrics that refer to each other", MaxLength)
	}
	tokens, err := tokenize(source)
	if err != nil {
		return nil, err
	}
	r := reader{source: source, tokens: tokens}
	var masked strings.Builder
	for _, t := range tokens {
		r.starts = append(r.starts, masked.Len())
		if t.leaf != nil {
			masked.WriteString("x")
		}
		masked.WriteString(t.symbol + " ")
	}
	// The parser reports an early end at the last token, so give it one to spare.
	r.starts = append(r.starts, masked.Len())
	tree, err := parser.ParseWithConfig(masked.String()+";", &conf.Config{})
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return nil, r.unexpected(syntax.Location)
	}
	if err != nil {
		return nil, err
	}
	return r.convert(tree.Node)
}

// A reader leads from places in the masked text back to the user's tokens.
type reader struct {
	source string
	tokens []token
	starts []int
}

// tokenAt returns an empty token for the end of the formula.
func (r *reader) tokenAt(at file.Location) token {
	if i := sort.SearchInts(r.starts, at.From+1) - 1; i >= 0 && i < len(r.tokens) {
		return r.tokens[i]
	}
	return token{offset: len(r.source)}
}

func (r *reader) errorAt(t token, format string, args ...any) error {
	return &Error{Source: r.source, Offset: t.offset, Problem: fmt.Sprintf(format, args...)}
}

func (r *reader) unexpected(at file.Location) error {
	t := r.tokenAt(at)
	switch {
	case t.text == "":
		return r.errorAt(t, `the formula ends early; an event, a number, an "else" or a ")" is missing`)
	case t.leaf != nil:
		return r.errorAt(t, "an operator is missing before %s", t.text)
	}
	return r.errorAt(t, "%q cannot stand here", t.text)
}

func (r *reader) convert(node ast.Node) (*Expr, error) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		if t := r.tokenAt(n.Location()); t.text != "NaN" {
			return t.leaf, nil
		}
		return Number(math.NaN()), nil
	case *ast.UnaryNode:
		e, err := r.apply(r.tokenAt(n.Location()).op, n.Node)
		if err == nil {
			e.args = []*Expr{Number(0), e.args[0]}
		}
		return e, err
	case *ast.BinaryNode:
		operator := r.tokenAt(n.Location())
		e, err := r.apply(operator.op, n.Left, n.Right)
		if err == nil && e.op == opXor && e.args[1].op == opNumber && e.args[1].value != 1 {
			return nil, r.errorAt(operator, "^ is exclusive or, as in perf; write a power as a product")
		}
		return e, err
	case *ast.ConditionalNode:
		then, condition, otherwise := n.Cond, n.Exp1, n.Exp2
		return r.apply(opChoose, condition, then, otherwise)
	case *ast.CallNode:
		return r.call(r.tokenAt(n.Callee.Location()), n.Arguments)
	}
	return nil, r.unexpected(node.Location())
}

func (r *reader) apply(op operation, operands ...ast.Node) (*Expr, error) {
	e := &Expr{op: op}
	for _, operand := range operands {
		arg, err := r.convert(operand)
		if err != nil {
			return nil, err
		}
		e.args = append(e.args, arg)
	}
	return e, nil
}

func (r *reader) call(callee token, operands []ast.Node) (*Expr, error) {
	if op, ok := functions[callee.text]; ok {
		if len(operands) < 2 || op == opDivide && len(operands) > 2 {
			return nil, r.errorAt(callee, "%s takes two arguments", callee.text)
		}
		e, err := r.apply(op, operands...)
		for err == nil && len(e.args) > 2 {
			e.args[1] = &Expr{op: op, args: []*Expr{e.args[0], e.args[1]}}
			e.args = e.args[1:]
		}
		return e, err
	}
	switch callee.text {
	case "has_event", "source_count", "strcmp_cpuid_str":
		// These ask about the machine, so the whole call is a name for Compile to resolve.
		e, err := r.apply(opName, operands...)
		if err != nil {
			return nil, err
		}
		if len(e.args) != 1 || e.args[0].op != opName {
			return nil, r.errorAt(callee, "%s takes one name", callee.text)
		}
		return Name(callee.text + "(" + e.args[0].name + ")"), nil
	}
	return nil, r.errorAt(callee, "%s is no function; use min, max, first, d_ratio or has_event, or put * before the bracket", callee.text)
}
