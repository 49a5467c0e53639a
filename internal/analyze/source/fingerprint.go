package source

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

// fingerprintPrefix starts the comment that holds one file. pprof hides comments that start with '#'.
const fingerprintPrefix = "#hwprof-lines "

// A LineHash is the hash of one line of code.
type LineHash struct {
	Number int32
	Hash   uint16
}

// A Fingerprint is what a profile knows of one source file.
type Fingerprint struct {
	// Digest identifies the whole content. It is empty when the content that
	// was compiled is unknown: the file was newer than the program, or merged
	// runs saw different versions. Then there are no Lines.
	Digest string
	// Lines holds the code near the lines that the profile names, in order.
	Lines []LineHash
}

// A Fingerprints holds files by their path in the profile.
type Fingerprints map[string]Fingerprint

// storedFingerprint is a Fingerprint in a comment.
type storedFingerprint struct {
	Path   string `json:"path"`
	Digest string `json:"digest,omitempty"`
	Lines  []byte `json:"lines,omitempty"`
}

// ReadFingerprints returns the fingerprints in p, which may be none.
func ReadFingerprints(p *profile.Profile) Fingerprints {
	s := Fingerprints{}
	for _, comment := range p.Pprof.Comments {
		s.AddComment(comment)
	}
	return s
}

// Changed reports whether content is known to differ from the file at that
// path when it was recorded.
func (s Fingerprints) Changed(path string, content []byte) bool {
	digest := s[path].Digest
	return digest != "" && digest != digestOf(content)
}

// Doubtful reports whether the file at that path may not be what was
// compiled: it was newer than the program, or differed between merged runs.
func (s Fingerprints) Doubtful(path string) bool {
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
func (s Fingerprints) AddComment(comment string) bool {
	encoded, ok := strings.CutPrefix(comment, fingerprintPrefix)
	if !ok {
		return false
	}
	var file storedFingerprint
	if json.Unmarshal([]byte(encoded), &file) == nil {
		if lines, ok := decodeLines(file.Lines); ok {
			s.Add(file.Path, Fingerprint{file.Digest, lines})
		}
	}
	return true
}

// Add joins file to what the set already knows of that path.
func (s Fingerprints) Add(path string, file Fingerprint) {
	have, ok := s[path]
	switch {
	case file.Digest == "" || ok && have.Digest != file.Digest:
		file = Fingerprint{}
	case ok:
		file.Lines = union(have.Lines, file.Lines)
	}
	s[path] = file
}

func union(a, b []LineHash) []LineHash {
	both := make([]LineHash, 0, max(len(a), len(b)))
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
func (s Fingerprints) Store(p *profile.Profile) {
	comments := slices.DeleteFunc(slices.Clone(p.Pprof.Comments), func(c string) bool { return strings.HasPrefix(c, fingerprintPrefix) })
	for _, path := range slices.Sorted(maps.Keys(s)) {
		encoded, _ := json.Marshal(storedFingerprint{path, s[path].Digest, encodeLines(s[path].Lines)}) // strings and bytes cannot fail
		comments = append(comments, fingerprintPrefix+string(encoded))
	}
	p.Pprof.Comments = comments
}

// encodeLines writes each line as its distance from the one before, and its hash.
func encodeLines(lines []LineHash) (data []byte) {
	var previous int32
	for _, line := range lines {
		data = binary.AppendUvarint(data, uint64(line.Number-previous))
		data = binary.BigEndian.AppendUint16(data, line.Hash)
		previous = line.Number
	}
	return data
}

func decodeLines(data []byte) (lines []LineHash, ok bool) {
	lines = make([]LineHash, 0, len(data)/3)
	var number int32
	for len(data) > 0 {
		step, n := binary.Uvarint(data)
		if n <= 0 || len(data) < n+2 || step == 0 || step > uint64(math.MaxInt32-number) {
			return nil, false
		}
		number += int32(step)
		lines = append(lines, LineHash{number, binary.BigEndian.Uint16(data[n:])})
		data = data[n+2:]
	}
	return lines, true
}
