// Package fingerprint stores short hashes of source lines in a profile, so
// that two builds can be lined up from their profiles alone. The source text
// is never stored. docs/diff.md gives the format.
package fingerprint

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/profile"
)

// prefix starts the comment that holds one file. pprof hides comments that start with '#'.
const prefix = "#hwprof-lines "

// A Line is the hash of one line of code.
type Line struct {
	Number int32
	Hash   uint16
}

// A File is what a profile knows of one source file.
type File struct {
	// Digest identifies the whole content. It is empty when the content that
	// was compiled is unknown: the file was newer than the program, or merged
	// runs saw different versions. Then there are no Lines.
	Digest string
	// Lines holds the code near the lines that the profile names, in order.
	Lines []Line
}

// A Set holds files by their path in the profile.
type Set map[string]File

// stored is a File in a comment.
type stored struct {
	Path   string `json:"path"`
	Digest string `json:"digest,omitempty"`
	Lines  []byte `json:"lines,omitempty"`
}

// Read returns the fingerprints in p, which may be none.
func Read(p *profile.Profile) Set {
	s := Set{}
	for _, comment := range p.Pprof.Comments {
		s.AddComment(comment)
	}
	return s
}

// Changed reports whether content is known to differ from the file at that
// path when it was recorded.
func (s Set) Changed(path string, content []byte) bool {
	digest := s[path].Digest
	return digest != "" && digest != digestOf(content)
}

// Doubtful reports whether the file at that path may not be what was
// compiled: it was newer than the program, or differed between merged runs.
func (s Set) Doubtful(path string) bool {
	file, ok := s[path]
	return ok && file.Digest == ""
}

func digestOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}

// AddComment adds the file in a profile's comment, and reports whether the
// comment was a fingerprint. A damaged one adds nothing: its file is then
// lined up like one that was never read.
func (s Set) AddComment(comment string) bool {
	encoded, ok := strings.CutPrefix(comment, prefix)
	if !ok {
		return false
	}
	var file stored
	if json.Unmarshal([]byte(encoded), &file) == nil {
		if lines, ok := decodeLines(file.Lines); ok {
			s.Add(file.Path, File{file.Digest, lines})
		}
	}
	return true
}

// Add joins file to what the set already knows of that path.
func (s Set) Add(path string, file File) {
	have, ok := s[path]
	switch {
	case file.Digest == "" || ok && have.Digest != file.Digest:
		file = File{}
	case ok:
		file.Lines = union(have.Lines, file.Lines)
	}
	s[path] = file
}

func union(a, b []Line) []Line {
	both := make([]Line, 0, max(len(a), len(b)))
	for len(a) > 0 && len(b) > 0 {
		switch cmp.Compare(a[0].Number, b[0].Number) {
		case -1:
			both, a = append(both, a[0]), a[1:]
		case 1:
			both, b = append(both, b[0]), b[1:]
		default:
			both, a, b = append(both, a[0]), a[1:], b[1:]
		}
	}
	return append(append(both, a...), b...)
}

// Store replaces the fingerprints in p.
func (s Set) Store(p *profile.Profile) {
	comments := slices.DeleteFunc(slices.Clone(p.Pprof.Comments), func(c string) bool { return strings.HasPrefix(c, prefix) })
	for _, path := range slices.Sorted(maps.Keys(s)) {
		encoded, _ := json.Marshal(stored{path, s[path].Digest, encodeLines(s[path].Lines)}) // strings and bytes cannot fail
		comments = append(comments, prefix+string(encoded))
	}
	p.Pprof.Comments = comments
}

// encodeLines writes each line as its distance from the one before, and its hash.
func encodeLines(lines []Line) (data []byte) {
	var previous int32
	for _, line := range lines {
		data = binary.AppendUvarint(data, uint64(line.Number-previous))
		data = binary.BigEndian.AppendUint16(data, line.Hash)
		previous = line.Number
	}
	return data
}

func decodeLines(data []byte) (lines []Line, ok bool) {
	lines = make([]Line, 0, len(data)/3)
	var number int32
	for len(data) > 0 {
		step, n := binary.Uvarint(data)
		if n <= 0 || len(data) < n+2 || step == 0 || step > uint64(math.MaxInt32-number) {
			return nil, false
		}
		number += int32(step)
		lines = append(lines, Line{number, binary.BigEndian.Uint16(data[n:])})
		data = data[n+2:]
	}
	return lines, true
}
