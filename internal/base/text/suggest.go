package text

import (
	"cmp"
	"slices"
	"strings"
)

const (
	most    = 3
	longest = 200 // longer words are no typing errors
)

var separators = strings.NewReplacer("-", "_", ".", "_", ":", "_", " ", "_")

// Nearest returns up to three of names, the likeliest first: those a few edits
// away from word, or else those that contain it. Letter case and the kind of
// separator are ignored.
func Nearest(word string, names []string) []string {
	if word == "" || len(word) > longest {
		return nil
	}
	type match struct {
		name string
		cost int
	}
	word = fold(word)
	limit := min(1+len(word)/4, 5)
	var matches []match
	for _, name := range names {
		folded := fold(name)
		extra := len(folded) - len(word)
		cost := limit + 1
		if max(extra, -extra) <= limit {
			cost = distance(word, folded)
		}
		switch {
		case cost <= limit && cost < len(word):
			matches = append(matches, match{name, cost})
		case len(word) >= 3 && strings.Contains(folded, word):
			matches = append(matches, match{name, limit + 2 + extra})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(a.cost, b.cost) })
	var nearest []string
	for _, m := range matches {
		// A clear winner is not diluted with far worse guesses.
		if len(nearest) == most || matches[0].cost <= limit && m.cost > matches[0].cost+1 {
			break
		}
		if !slices.ContainsFunc(nearest, func(name string) bool { return strings.EqualFold(name, m.name) }) {
			nearest = append(nearest, m.name)
		}
	}
	return nearest
}

func fold(s string) string { return separators.Replace(strings.ToLower(s)) }

// distance counts the insertions, deletions, substitutions and swaps of
// neighbours that turn a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			substitute := old[j]
			if a[i] != b[j] {
				substitute++
			}
			row[j+1] = min(substitute, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
