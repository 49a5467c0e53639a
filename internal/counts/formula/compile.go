package formula

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// maxSteps bounds a formula together with all that it refers to.
const maxSteps = 20_000

// A Scope returns the formula that a name stands for. For an input, such as an
// event, it returns nil.
type Scope func(name string) *Expr

// Compile resolves the names in e. A branch that constants rule out is
// dropped, and its events with it. A formula that is referred to twice is
// evaluated once.
func Compile(e *Expr, scope Scope) (*Program, error) {
	c := compiler{scope: scope, named: map[string]int{}}
	c.result = c.compile(e)
	if c.err != nil {
		return nil, c.err
	}
	return &c.Program, nil
}

type compiler struct {
	Program
	scope Scope
	named map[string]int // the step of each name, in lower case
	path  []string       // the names being resolved
	err   error
}

func (c *compiler) emit(s step) int {
	if len(c.steps) == maxSteps {
		c.err = fmt.Errorf("with all that it refers to, the formula has more than the limit of %d terms; simplify it", maxSteps)
	}
	c.steps = append(c.steps, s)
	return len(c.steps) - 1
}

func (c *compiler) compile(e *Expr) int {
	switch {
	case c.err != nil:
		return 0
	case e.op == opNumber:
		return c.emit(step{op: opNumber, value: e.value})
	case e.op == opName:
		return c.resolve(e.name)
	}
	a := c.compile(e.args[0])
	first, fixed := c.constant(a)
	switch {
	case e.op == opChoose && fixed && first != 0:
		return c.compile(e.args[1])
	case e.op == opChoose && fixed:
		return c.compile(e.args[2])
	case e.op == opChoose:
		return c.emit(step{op: opChoose, args: [3]int{a, c.compile(e.args[1]), c.compile(e.args[2])}})
	case fixed && (e.op == opAnd && first == 0 || e.op == opOr && first != 0):
		return c.emit(step{op: opNumber, value: truth(first != 0)})
	}
	b := c.compile(e.args[1])
	if second, ok := c.constant(b); ok && fixed {
		return c.emit(step{op: opNumber, value: e.op.apply(first, second)})
	}
	return c.emit(step{op: e.op, args: [3]int{a, b}})
}

func (c *compiler) constant(i int) (value float64, ok bool) {
	if c.err != nil {
		return 0, false
	}
	s := c.steps[i]
	return s.value, s.op == opNumber && !math.IsNaN(s.value)
}

func (c *compiler) resolve(name string) int {
	key := strings.ToLower(name)
	if i, ok := c.named[key]; ok {
		return i
	}
	definition := c.scope(name)
	start := slices.IndexFunc(c.path, func(outer string) bool { return strings.EqualFold(outer, name) })
	switch {
	case definition == nil:
		c.named[key] = c.emit(step{op: opName, args: [3]int{len(c.inputs)}})
		c.inputs = append(c.inputs, name)
	case start >= 0:
		c.err = fmt.Errorf("%s is defined by itself (%s → %s); give it a name that no event or other metric has", name, strings.Join(c.path[start:], " → "), name)
	case len(c.path) == MaxNesting:
		c.err = fmt.Errorf("metrics refer to each other deeper than the limit of %d; simplify them", MaxNesting)
	default:
		c.path = append(c.path, name)
		c.named[key] = c.compile(definition)
		c.path = c.path[:len(c.path)-1]
	}
	return c.named[key]
}
