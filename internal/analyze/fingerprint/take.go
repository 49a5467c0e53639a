package fingerprint

import (
	"bytes"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/profile"
)

const (
	// Context is how many lines of code are kept on each side of a named line.
	Context = 16
	// maxFile and maxTotal bound the bytes read of one file and of all.
	maxFile  = 4 << 20
	maxTotal = 64 << 20
)

// A source is a file that a profile names.
type source struct {
	lines map[int64]bool
	// program is the oldest one that holds its code.
	program os.FileInfo
}

// Attach stores in p the fingerprints of the source files in its stacks.
// Files that cannot be read are left out. The paths come from the profiled
// program, so they are opened with the rights of that program's owner.
func Attach(p *profile.Profile) { attach(p, namedSources(p.Pprof.Location)) }

// AttachLater is Attach for locations that were named after the recording. A
// program that has been written since may be another build, of other source.
func AttachLater(p *profile.Profile, named []*pprof.Location) {
	sources, ended := namedSources(named), time.Unix(0, p.Pprof.TimeNanos+p.Pprof.DurationNanos)
	maps.DeleteFunc(sources, func(_ string, src *source) bool { return src.program.ModTime().After(ended) })
	attach(p, sources)
}

func attach(p *profile.Profile, sources map[string]*source) {
	set, budget := Read(p), int64(maxTotal)
	for _, path := range slices.Sorted(maps.Keys(sources)) {
		if _, ok := set[path]; ok {
			continue
		}
		src := sources[path]
		content, modified, ok := readRegular(locate.OwnerView(src.program), path, min(maxFile, budget))
		if !ok {
			continue
		}
		budget -= int64(len(content))
		if modified.After(src.program.ModTime()) {
			set[path] = File{}
		} else {
			set[path] = Take(content, src.lines)
		}
	}
	set.Store(p)
}

// namedSources leaves out the code of programs that are not on this machine:
// nothing then ties a file here to what was compiled.
func namedSources(locations []*pprof.Location) map[string]*source {
	programs := map[string]os.FileInfo{}
	sources := map[string]*source{}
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
				src = &source{lines: map[int64]bool{}, program: program}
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

func readRegular(view locate.View, path string, limit int64) (content []byte, modified time.Time, ok bool) {
	f, info, err := view.Open(path)
	if err != nil {
		return nil, modified, false
	}
	defer f.Close()
	if info.Size() == 0 || info.Size() > limit { // files in /proc have size 0
		return nil, modified, false
	}
	content = make([]byte, info.Size())
	_, err = io.ReadFull(f, content)
	return content, info.ModTime(), err == nil
}

// Take returns the fingerprint of a file's content around the named lines.
func Take(content []byte, named map[int64]bool) File {
	type codeLine struct {
		number int32
		text   []byte
	}
	var code []codeLine
	var hashed []Line
	var number int32
	var inComment bool
	next, until := 0, 0 // code[next:until] is still to be hashed
	for text := range bytes.Lines(bytes.TrimPrefix(content, []byte("\uFEFF"))) {
		number++
		isNamed := named[int64(number)]
		if text, inComment = withoutComments(text, inComment && !isNamed); !isNamed && len(text) == 0 {
			continue
		}
		if isNamed {
			next, until = max(next, len(code)-Context), len(code)+Context+1
		}
		code = append(code, codeLine{number, text})
		for ; next < min(until, len(code)); next++ {
			hashed = append(hashed, Line{code[next].number, hash(code[next].text)})
		}
	}
	return File{digestOf(content), hashed}
}

// withoutComments returns a line's code, and whether the next line starts in a
// block comment. Only a block that opens a line can outlast it, so that "/*"
// in a string hides no more than the rest of its own line.
func withoutComments(line []byte, inComment bool) (code []byte, stillInComment bool) {
	for {
		if inComment {
			var closed bool
			if _, line, closed = bytes.Cut(line, []byte("*/")); !closed {
				return code, len(code) == 0
			}
		}
		end := 0
		for end < len(line) && (line[end] != '/' || end+1 == len(line) || line[end+1] != '/' && line[end+1] != '*') {
			end++
		}
		code = append(code, bytes.TrimSpace(line[:end])...)
		if line, inComment = bytes.CutPrefix(line[end:], []byte("/*")); !inComment {
			return code, false
		}
	}
}

// hash ignores spacing. Sixteen bits tell neighbouring lines apart, and are
// too few to recover a line from.
func hash(code []byte) uint16 {
	return uint16(crc32.ChecksumIEEE(bytes.Join(bytes.Fields(code), nil)))
}
