package formula

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
)

func compileWith(source string, definitions map[string]string) (*Program, error) {
	e, err := Parse(source)
	if err != nil {
		return nil, err
	}
	return Compile(e, func(name string) *Expr {
		definition, _ := Parse(definitions[name])
		return definition
	})
}

func mustCompile(t rapid.TB, source string, definitions map[string]string) *Program {
	t.Helper()
	p, err := compileWith(source, definitions)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return p
}

// inputsOf gives a=6, b=3 and zero=0; all other names are not measured.
func inputsOf(p *Program) []float64 {
	var inputs []float64
	for _, name := range p.Inputs() {
		value, ok := map[string]float64{"a": 6, "b": 3, "zero": 0}[name]
		if !ok {
			value = math.NaN()
		}
		inputs = append(inputs, value)
	}
	return inputs
}

func TestArithmetic(t *testing.T) {
	for source, want := range map[string]float64{
		"a + b * 2": 12, "(a + b) * 2": 18, "a - b - 1": 2, "a / b / 2": 1, "-a + b": -3, "a - -b": 9, "+a": 6, "a-1": 5,
		"7.9 % b": 1, "1e3": 1000, "1.5E-1": 0.15, ".5 + 2.": 2.5, "1 / 2": 0.5,
		"min(a, b)": 3, "max(1, a, b)": 6, "d_ratio(a, b)": 2, "first(x, y, b, a)": 3, "first(a / zero, 7)": 7,
		"a > b": 1, "a < b": 0, "a <= 6": 1, "a >= 7": 0, "a == 2 * b": 1, "a != 6": 0,
		"a > b & b > a": 0, "a > b | b > a": 1, "a && b": 1, "zero || zero": 0,
		"a | b ^ 1": 1, "a ^ b & zero": 1, "a ^ 1": 0,
		"a if b > 1 else x": 6, "x if zero else b": 3, "1 if zero else 2 if a else 3": 2, "a + 1 if zero else b + 1": 4,
		"min(a if zero else b, 5)": 3, "a\u00a0+\n\tb": 9,
	} {
		p := mustCompile(t, source, nil)
		if got := p.Eval(inputsOf(p)); got != want {
			t.Errorf("%s = %v, want %v", source, got, want)
		}
	}
}

func TestNotMeasured(t *testing.T) {
	for source, missing := range map[string]string{
		"a / zero": "", "zero / zero": "", "d_ratio(a, zero)": "", "a % zero": "", "1e308 * a": "", "NaN": "", "1 / (a / zero)": "",
		"0 * x": "x", "max(x, 0)": "x", "x > 1": "x", "a + x + y + x": "x y",
		"x if a else y": "x", "x if zero else y": "y", "x if z else y": "z x y", "first(x, y)": "x", "first(x, a) + y": "y",
	} {
		p := mustCompile(t, source, nil)
		if got, names := p.Eval(inputsOf(p)), p.Missing(inputsOf(p)); !math.IsNaN(got) || strings.Join(names, " ") != missing {
			t.Errorf("%s = %v, missing %q; want NaN, missing %q", source, got, names, missing)
		}
	}
}

func TestNames(t *testing.T) {
	for source, want := range map[string]string{
		"EXE_ACTIVITY.1_PORTS_UTIL*2":              "EXE_ACTIVITY.1_PORTS_UTIL",
		"L1-dcache-load-misses/page-faults:k":      "L1-dcache-load-misses page-faults:k",
		"L1_MISS-L2_MISS-cycles":                   "L1_MISS L2_MISS cycles",
		"cycles-INST_RETIRED.ANY":                  "cycles INST_RETIRED.ANY",
		"cycles - instructions":                    "cycles instructions",
		"2-cycles:k-cycles:u":                      "cycles:k cycles:u",
		"X.Y:cmask=0x2:inv==syscalls:sys_enter_rd": "X.Y:cmask=0x2:inv syscalls:sys_enter_rd",
		"4K_ALIAS + 128B.X + 1e3x":                 "4K_ALIAS 128B.X 1e3x",
		"cycles + CYCLES":                          "cycles",
		`"mem:0x10/8:w" / 'cpu/event=0xd1/'`:       "mem:0x10/8:w cpu/event=0xd1/",
		`topdown\-fe\-bound`:                       "topdown-fe-bound",
		`cpu@A.B\,cmask\=1@ + cpu@C@k`:             "A.B:cmask=1 C:k",
		`cpu_atom@A@ + msr@tsc@ + cpu@event\=1@u`:  "cpu_atom/A/ msr/tsc/ cpu/event=1/u",
		`msr@tsc\,cpu=cpu_atom@ / aggr_nr(A)`:      "msr/tsc,cpu=cpu_atom/ aggr_nr(A)",
		`software@task\-clock\,name\=task\-clock@`: "task-clock",
		"#SMT_on * has_event(page-faults)":         "#SMT_on has_event(page-faults)",
		"let + in + len + nil + größe":             "let in len nil größe",
		"first(x, standin) + first(y, 0)":          "x y",
	} {
		if got := strings.Join(mustCompile(t, source, nil).Needs(), " "); got != want {
			t.Errorf("%s needs %q, want %q", source, got, want)
		}
	}
}

func TestConstantsRuleOutBranches(t *testing.T) {
	p := mustCompile(t, "(x / 2 if #smt & z else y) + (w if 1 | z else v)", map[string]string{"#smt": "1 > 2"})
	if want := []string{"y", "w"}; !slices.Equal(p.Inputs(), want) {
		t.Errorf("got %v, want %v", p.Inputs(), want)
	}
}

func TestErrorsPointAtTheirColumn(t *testing.T) {
	for _, c := range []struct {
		source  string
		column  int
		problem string
	}{
		{"", 1, "ends early"},
		{"cycles /", 9, "ends early"},
		{"(cycles + 1", 12, "ends early"},
		{"a if b", 7, "ends early"},
		{"cycles / * 2", 10, `"*" cannot stand here`},
		{"cycles)", 7, `")" cannot stand here`},
		{"1,5 * a", 2, `"," cannot stand here`},
		{"a else b", 3, `"else" cannot stand here`},
		{"a if else b", 6, "condition is missing"},
		{"größe cycles", 7, "operator is missing before cycles"},
		{"a × b", 3, "'×' has no meaning"},
		{"a = b", 3, "'=' has no meaning"},
		{"a ^ 2", 3, "exclusive or"},
		{"1 + sqrt(a)", 5, "sqrt is no function"},
		{"2(a)", 1, "put * before the bracket"},
		{"min(a)", 1, "two arguments"},
		{"has_event(1 + a)", 1, "one name"},
		{`a + "b`, 5, "quote"},
		{"1e999", 1, "too large"},
		{strings.Repeat("(", 200) + "a", 101, "limit of 100"},
	} {
		_, err := Parse(c.source)
		if e, ok := errors.AsType[*Error](err); !ok || e.Column() != c.column || !strings.Contains(e.Problem, c.problem) {
			t.Errorf("%.30q: got %v, want %q at column %d", c.source, err, c.problem, c.column)
		}
	}
	_, err := Parse("a +\t/ b")
	if want := "column 5: \"/\" cannot stand here\n    a + / b\n        ^"; err.Error() != want {
		t.Errorf("got\n%s\nwant\n%s", err, want)
	}
}

func TestLimits(t *testing.T) {
	doubling, chain := map[string]string{"m0": "a"}, map[string]string{}
	for i := range 200 {
		doubling[fmt.Sprint("m", i+1)] = fmt.Sprintf("m%d + m%[1]d", i)
		chain[fmt.Sprint("long", i+1)] = fmt.Sprint("long", i, strings.Repeat("+a", 1000))
	}
	if p := mustCompile(t, "m60", doubling); p.Eval([]float64{1}) != 1<<60 || p.Size() != 61 {
		t.Errorf("60 doublings take %d steps", p.Size())
	}
	for _, c := range []struct {
		source      string
		definitions map[string]string
		want        string
	}{
		{strings.Repeat("a+", MaxLength), nil, "limit of 8192 bytes"},
		{"m200", doubling, "deeper than the limit of 100"},
		{"long50", chain, "limit of 20000 terms"},
		{"x", map[string]string{"x": "y + 1", "y": "2 * x"}, "x → y → x"},
	} {
		if _, err := compileWith(c.source, c.definitions); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.20s: got %v, want %q", c.source, err, c.want)
		}
	}
}

// drawFormula returns a formula with no more brackets than precedence demands, and its value.
func drawFormula(t *rapid.T, depth int) (source string, precedence int, value float64) {
	if depth == 0 || rapid.IntRange(0, 3).Draw(t, "leaf") == 0 {
		i := rapid.IntRange(0, 3).Draw(t, "which")
		return []string{"a", "b", "2.5", "zero"}[i], 9, []float64{6, 3, 2.5, 0}[i]
	}
	operand := func(least int) (string, float64) {
		source, precedence, value := drawFormula(t, depth-1)
		if precedence < least {
			source = "(" + source + ")"
		}
		return source, value
	}
	i := rapid.IntRange(0, 4).Draw(t, "operator")
	precedence = []int{1, 1, 2, 2, 0}[i]
	left, x := operand(max(1, precedence))
	right, y := operand(precedence + 1)
	if i == 4 {
		otherwise, z := operand(0)
		if y == 0 {
			x = z
		}
		return left + " if " + right + " else " + otherwise, 0, x + 0*y
	}
	if value = []float64{x + y, x - y, x * y, x / y}[i]; math.IsInf(value, 0) {
		value = math.NaN()
	}
	return left + " " + "+-*/"[i:i+1] + " " + right, precedence, value
}

func TestAgreesWithGoArithmetic(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		source, _, want := drawFormula(t, 5)
		p := mustCompile(t, source, nil)
		if got := p.Eval(inputsOf(p)); got != want && !(math.IsNaN(got) && math.IsNaN(want)) {
			t.Fatalf("%s = %v, want %v", source, got, want)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`(cpu@A\,cmask\=1@ / 2 if #SMT_on else first(a, b, 1e3)) % -page-faults`, `has_event("x") ^ 1 & a <= b`, "min(a,)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		p, err := compileWith(source, nil)
		if err != nil {
			if strings.ContainsRune(err.Error(), 0x1b) && !strings.ContainsAny(source, `"'`) {
				t.Fatalf("the error holds an escape: %q", err)
			}
			return
		}
		if value := p.Eval(inputsOf(p)); math.IsInf(value, 0) || !math.IsNaN(value) && len(p.Missing(inputsOf(p))) > 0 {
			t.Fatalf("%q = %v, missing %v", source, value, p.Missing(inputsOf(p)))
		}
	})
}
