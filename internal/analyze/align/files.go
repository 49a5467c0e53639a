package align

import (
	"slices"
	"strings"
)

// pairFiles returns, for each path in from that has one, its counterpart in to.
// Paths with more folders in common at their ends pair first, so the folder
// of the build plays no part.
func pairFiles(from, to []string) map[string]string {
	pairs := map[string]string{}
	pairByEnds(splitPaths(from), splitPaths(to), 0, pairs)
	return pairs
}

type splitPath struct {
	path  string
	parts []string // the file's name first
}

func splitPaths(paths []string) []splitPath {
	split := make([]splitPath, len(paths))
	for i, path := range slices.Sorted(slices.Values(paths)) {
		split[i] = splitPath{path, strings.Split(strings.ReplaceAll(path, `\`, "/"), "/")}
		slices.Reverse(split[i].parts)
	}
	return split
}

// pairByEnds takes paths whose last depth parts are equal, and returns those
// that it leaves without a counterpart.
func pairByEnds(from, to []splitPath, depth int, pairs map[string]string) (leftFrom, leftTo []splitPath) {
	if len(from) == 0 || len(to) == 0 {
		return from, to
	}
	var left [2][]splitPath
	var order []string
	deeper := map[string][2][]splitPath{}
	for side, paths := range [2][]splitPath{from, to} {
		for _, p := range paths {
			if depth == len(p.parts) {
				left[side] = append(left[side], p)
				continue
			}
			group, ok := deeper[p.parts[depth]]
			if !ok {
				order = append(order, p.parts[depth])
			}
			group[side] = append(group[side], p)
			deeper[p.parts[depth]] = group
		}
	}
	for _, part := range order {
		f, t := pairByEnds(deeper[part][0], deeper[part][1], depth+1, pairs)
		left[0], left[1] = append(left[0], f...), append(left[1], t...)
	}
	if depth > 0 && len(left[0]) == 1 && len(left[1]) == 1 {
		pairs[left[0][0].path] = left[1][0].path
		return nil, nil
	}
	return left[0], left[1]
}
