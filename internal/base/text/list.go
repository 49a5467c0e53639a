package text

import "strings"

// And joins words as prose: "a, b and c".
func And(words []string) string {
	last := len(words) - 1
	if last <= 0 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

// List is And, but cuts a long list short.
func List(words []string) string {
	const longest = 6
	if len(words) > longest {
		return AndMore(words[:longest-1], len(words))
	}
	return And(words)
}

// FirstFew lists the first values, and says how many more there are.
func FirstFew(values []string) string {
	const few = 3
	return AndMore(values[:min(len(values), few)], len(values))
}

// AndMore lists the first of total items, and counts the others: "a, b and 7 more".
func AndMore(first []string, total int) string {
	listed := strings.Join(first, ", ")
	if total > len(first) {
		return listed + " and " + Count(total-len(first)) + " more"
	}
	return listed
}
