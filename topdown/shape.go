package topdown

import (
	"slices"
	"strings"
)

// A shape is a model's tree, flat, with parents before their children and the
// root first. Slices of figures are indexed like it.
type shape []shapeNode

// A shapeNode is one node of a shape. Each parent's last child is its remainder: what the others leave of it.
type shapeNode struct {
	category
	term     string // the name of its formula; empty for a remainder
	level    int
	parent   int
	children []int
}

const restWord = "unattributed"

// newShape takes every category that one of the designs defines.
func newShape(designs []design) shape {
	s := shape{{term: totalSlots, category: category{key: unitSlots, title: "Pipeline slots",
		about: "The chances to start a micro-operation: the width of the core, in every cycle."}}}
	if designs[0].unit() == unitCycles {
		s[0] = shapeNode{term: designs[0].clock, category: category{key: unitCycles, title: "Cycles", about: "The cycles in which the core was not halted."}}
	}
	s.grow(0, "", designs)
	return s
}

func (s *shape) grow(parent int, stem string, designs []design) {
	add := func(c category, term string) int {
		*s = append(*s, shapeNode{category: c, term: term, level: (*s)[parent].level + 1, parent: parent})
		(*s)[parent].children = append((*s)[parent].children, len(*s)-1)
		return len(*s) - 1
	}
	for _, c := range categories {
		term, below := strings.CutPrefix(c.key, stem)
		if below && slices.ContainsFunc(designs, func(d design) bool { return d.terms[term] != "" }) {
			s.grow(add(c, term), c.key+".", designs)
		}
	}
	if len((*s)[parent].children) > 0 {
		add(category{key: stem + restWord, title: "Unattributed", about: "What the measured parts leave of their parent."}, "")
	}
}

func (p shapeNode) isRest() bool { return p.term == "" }

// named returns the children without the remainder.
func (p shapeNode) named() []int { return p.children[:max(0, len(p.children)-1)] }

func (p shapeNode) rest() int { return p.children[len(p.children)-1] }
