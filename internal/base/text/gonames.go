package text

import "regexp"

// importPath matches the path of a package in a Go module. Its last group is the package, with any major version.
var importPath = regexp.MustCompile(`(^|[][*,( ])[a-z][\w-]*(?:\.[\w-]+)+/(?:[\w.~-]+/)*?([\w%~-]+(?:/v\d+)?\.)`)

// WithoutImportPaths spells the Go names in s as Go's source does. A module's path would fill the line, and is the same in most names.
func WithoutImportPaths(s string) string { return importPath.ReplaceAllString(s, "$1$2") }
