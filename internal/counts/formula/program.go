package formula

import (
	"math"
	"slices"
)

// A Program is a formula ready to evaluate. It is safe for concurrent use.
type Program struct {
	inputs []string
	steps  []step
	result int
}

// A step's args are earlier steps; for opName, the first is an input.
type step struct {
	op    operation
	args  [3]int
	value float64
}

// Inputs returns the names whose values Eval takes, in that order.
func (p *Program) Inputs() []string { return p.inputs }

// Size returns the number of operations in the program.
func (p *Program) Size() int { return len(p.steps) }

// Eval returns the formula's value, or NaN if it needs an input that is NaN,
// divides by zero or overflows.
func (p *Program) Eval(inputs []float64) float64 {
	var small [64]float64
	return p.run(inputs, small[:0])[p.result]
}

func (p *Program) run(inputs, values []float64) []float64 {
	for i := range p.steps {
		s := &p.steps[i]
		var v float64
		switch s.op {
		case opNumber:
			v = s.value
		case opName:
			v = finite(inputs[s.args[0]])
		case opChoose:
			v = values[s.args[0]]
			if v == 0 {
				v = values[s.args[2]]
			} else if !math.IsNaN(v) {
				v = values[s.args[1]]
			}
		default:
			v = s.op.apply(values[s.args[0]], values[s.args[1]])
		}
		values = append(values, v)
	}
	return values
}

// Missing returns the inputs that are NaN and keep Eval from a result.
// Stand-ins and the inputs of a branch not taken are left out.
func (p *Program) Missing(inputs []float64) []string { return p.nanInputs(p.run(inputs, nil)) }

// Needs returns the inputs to measure: all but the stand-ins.
func (p *Program) Needs() []string {
	return p.nanInputs(slices.Repeat([]float64{math.NaN()}, len(p.steps)))
}

// nanInputs returns the inputs that make the result NaN. It walks back from the result through the steps whose
// values are NaN.
func (p *Program) nanInputs(values []float64) []string {
	wanted := make([]bool, len(p.steps))
	wanted[p.result] = true
	for i := p.result; i >= 0; i-- {
		s := p.steps[i]
		wanted[i] = wanted[i] && math.IsNaN(values[i])
		if !wanted[i] || s.op == opNumber || s.op == opName {
			continue
		}
		wanted[s.args[0]] = true
		if s.op == opChoose {
			condition := values[s.args[0]]
			wanted[s.args[1]] = wanted[s.args[1]] || condition != 0
			wanted[s.args[2]] = wanted[s.args[2]] || condition == 0 || math.IsNaN(condition)
		} else if s.op != opFirst {
			wanted[s.args[1]] = true
		}
	}
	var names []string
	for i, s := range p.steps {
		if wanted[i] && s.op == opName {
			names = append(names, p.inputs[s.args[0]])
		}
	}
	return names
}
