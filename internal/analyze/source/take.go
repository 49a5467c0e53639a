package source

import (
	"bytes"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/profile"
)

const (
	// ContextLines is how many lines of code are kept on each side of a named line.
	ContextLines = 16
	// maxFile and maxTotal bound the bytes read of one file and of all.
	maxFile  = 4 << 20
	maxTotal = 64 << 20
)

// A namedFile is a file that a profile names.
type namedFile struct {
	lines map[int64]bool
	// program is the oldest one that holds its code.
	program os.FileInfo
}

// AttachFingerprints stores in p the fingerprints of the source files in its stacks.
// Files that cannot be read are left out. The paths come from the profiled
// program, so they are opened with the rights of that program's owner.
func AttachFingerprints(p *profile.Profile) { attach(p, namedSources(p.Pprof.Location)) }

// AttachFingerprintsLater is AttachFingerprints for locations that were named after the recording. A
// program that has been written since may be another build, of other source.
func AttachFingerprintsLater(p *profile.Profile, named []*pprof.Location) {
	sources, ended := namedSources(named), time.Unix(0, p.Pprof.TimeNanos+p.Pprof.DurationNanos)
	maps.DeleteFunc(sources, func(_ string, src *namedFile) bool { return src.program.ModTime().After(ended) })
	attach(p, sources)
}

func attach(p *profile.Profile, sources map[string]*namedFile) {
	set, budget := ReadFingerprints(p), int64(maxTotal)
	for _, path := range slices.Sorted(maps.Keys(sources)) {
		if _, ok := set[path]; ok {
			continue
		}
		src := sources[path]
		content, modified, err := readRegular(locate.OwnerView(src.program), path, min(maxFile, budget))
		if err != nil || len(content) == 0 {
			continue
		}
		budget -= int64(len(content))
		if modified.After(src.program.ModTime()) {
			set[path] = Fingerprint{}
		} else {
			set[path] = NewFingerprint(content, src.lines)
		}
	}
	set.Store(p)
}

// namedSources leaves out the code of programs that are not on this machine:
// nothing then ties a file here to what was compiled.
func namedSources(locations []*pprof.Location) map[string]*namedFile {
	programs := map[string]os.FileInfo{}
	sources := map[string]*namedFile{}
	for _, location := range locations {
		if location.Mapping == nil || len(location.Line) == 0 {
			continue
		}
		program, ok := programs[location.Mapping.File]
		if !ok {
			program, _ = os.Stat(location.Mapping.File)
			programs[location.Mapping.File] = program
		}
		for _, line := range location.Line {
			if program == nil || line.Function.Filename == "" || line.Line <= 0 {
				continue
			}
			src := sources[line.Function.Filename]
			if src == nil {
				src = &namedFile{lines: map[int64]bool{}, program: program}
				sources[line.Function.Filename] = src
			}
			if program.ModTime().Before(src.program.ModTime()) {
				src.program = program
			}
			src.lines[line.Line], src.lines[line.Function.StartLine] = true, true
		}
	}
	return sources
}

// NewFingerprint returns the fingerprint of a file's content around the named lines.
func NewFingerprint(content []byte, named map[int64]bool) Fingerprint {
	type codeLine struct {
		number int32
		text   []byte
	}
	var recent [ContextLines + 1]codeLine // a ring of the last lines of code
	var hashed []LineHash
	var number int32
	var inComment bool
	count, next, until := 0, 0, 0 // of the lines of code so far, those from next to until are still to be hashed
	ahead := slices.Sorted(maps.Keys(named))
	for text := range bytes.Lines(bytes.TrimPrefix(content, []byte("\uFEFF"))) {
		number++
		for len(ahead) > 0 && ahead[0] < int64(number) {
			ahead = ahead[1:]
		}
		if len(ahead) == 0 && next == until {
			break
		}
		isNamed := len(ahead) > 0 && ahead[0] == int64(number) && named[ahead[0]]
		text, inComment = withoutComments(text, inComment && !isNamed)
		if !isNamed && len(text) == 0 {
			continue
		}
		if isNamed {
			next, until = max(next, count-ContextLines), count+ContextLines+1
		}
		recent[count%len(recent)] = codeLine{number, text}
		count++
		for ; next < min(until, count); next++ {
			line := recent[next%len(recent)]
			hashed = append(hashed, LineHash{line.number, hash(line.text)})
		}
	}
	return Fingerprint{digestOf(content), hashed}
}

// withoutComments returns a line's code, and whether the next line starts in a
// block comment. Only a block that opens a line can outlast it, so that "/*"
// in a string hides no more than the rest of its own line.
func withoutComments(line []byte, inComment bool) (code []byte, stillInComment bool) {
	for {
		if inComment {
			var closed bool
			_, line, closed = bytes.Cut(line, []byte("*/"))
			if !closed {
				return code, len(code) == 0
			}
		}
		if code == nil && bytes.IndexByte(line, '/') < 0 { // most lines, which need no copy
			return bytes.TrimSpace(line), false
		}
		end := 0
		for end < len(line) && (line[end] != '/' || end+1 == len(line) || line[end+1] != '/' && line[end+1] != '*') {
			end++
		}
		code = append(code, bytes.TrimSpace(line[:end])...)
		line, inComment = bytes.CutPrefix(line[end:], []byte("/*"))
		if !inComment {
			return code, false
		}
	}
}

// hash ignores spacing. Sixteen bits tell neighbouring lines apart, and are
// too few to recover a line from.
func hash(code []byte) uint16 {
	joined := make([]byte, 0, len(code))
	for word := range bytes.FieldsSeq(code) {
		joined = append(joined, word...)
	}
	return uint16(crc32.ChecksumIEEE(joined))
}
