package formula

import "math"

type operation uint8

const (
	opNumber operation = iota
	opName
	opChoose // condition, then, otherwise
	opFirst  // the second operand stands in when the first was not measured
	opAdd
	opSubtract
	opMultiply
	opDivide
	opRemainder
	opMin
	opMax
	opLess
	opLessOrEqual
	opGreater
	opGreaterOrEqual
	opEqual
	opNotEqual
	opAnd
	opXor
	opOr
)

// perf's d_ratio gives 0 for a zero divisor. That would pass for a measurement,
// so here it is plain division.
var functions = map[string]operation{"min": opMin, "max": opMax, "first": opFirst, "d_ratio": opDivide}

// apply returns a finite number or NaN.
func (op operation) apply(a, b float64) float64 {
	switch {
	case op == opFirst && math.IsNaN(a):
		return b
	case op == opFirst:
		return a
	case math.IsNaN(a) || math.IsNaN(b):
		return math.NaN()
	}
	return finite(op.arithmetic(a, b))
}

func (op operation) arithmetic(a, b float64) float64 {
	switch op {
	case opAdd:
		return a + b
	case opSubtract:
		return a - b
	case opMultiply:
		return a * b
	case opDivide:
		return a / b
	case opRemainder:
		return math.Mod(math.Trunc(a), math.Trunc(b))
	case opMin:
		return min(a, b)
	case opMax:
		return max(a, b)
	case opLess:
		return truth(a < b)
	case opLessOrEqual:
		return truth(a <= b)
	case opGreater:
		return truth(a > b)
	case opGreaterOrEqual:
		return truth(a >= b)
	case opEqual:
		return truth(a == b)
	case opNotEqual:
		return truth(a != b)
	case opAnd:
		return truth(a != 0 && b != 0)
	case opXor:
		return truth((a != 0) != (b != 0))
	default:
		return truth(a != 0 || b != 0)
	}
}

func finite(x float64) float64 {
	if math.IsInf(x, 0) {
		return math.NaN()
	}
	return x
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
