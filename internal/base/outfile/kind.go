package outfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"regexp"

	"github.com/klauspost/compress/gzip"
)

// A Kind is a kind of output. An output replaces only a file of its own kind.
type Kind struct {
	Name    string // "profile"
	Earlier string // what may be replaced: "a profile"
	Matches func(io.Reader) bool
	// Public leaves the mode to the umask. Other files are private to their owner.
	Public bool
}

// The kinds of output.
var (
	Profile = Kind{Name: "profile", Earlier: "a profile", Matches: startsLikePprof}
	Page    = Kind{Name: "page", Earlier: "a page of hwprof's", Matches: startsWith(`(?s)^<!doctype html>.* · hwprof</title>`)}
	Counts  = Kind{Name: "result", Earlier: "an earlier result of stat", Matches: isOneResult, Public: true}
)

// isOneResult knows what stat writes: a title, the headings of -I, or JSON. A file with several is someone's log.
func isOneResult(r io.Reader) bool {
	content, _ := io.ReadAll(io.LimitReader(r, 1<<20)) // a damaged file is judged by what can be read
	start := regexp.MustCompile(`^(Counts of \S|  +time  +\S|\{\s*"counts": \{[^}]*\},\s*"metrics":)`)
	results := regexp.MustCompile(`(?m)^(Counts of \S|\{)`)
	return start.Match(content) && len(results.FindAllIndex(content, 2)) < 2
}

// mode returns the mode for a file that replaces old, which may be nil.
func (k Kind) mode(old fs.FileInfo) fs.FileMode {
	switch {
	case !k.Public:
		return 0o600
	case old != nil:
		return old.Mode() & 0o666
	}
	return 0o666
}

func (k Kind) matchesFile(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return k.Matches(f)
}

// head returns enough of a file to tell its kind.
func head(r io.Reader) []byte {
	start, _ := io.ReadAll(io.LimitReader(r, 4<<10)) // a damaged file is judged by what can be read
	return start
}

func startsWith(pattern string) func(io.Reader) bool {
	return func(r io.Reader) bool { return regexp.MustCompile(pattern).Match(head(r)) }
}

// startsLikePprof walks the first fields of a file, gzipped or not, since pprof's format has no magic number.
func startsLikePprof(r io.Reader) bool {
	buffered := bufio.NewReader(r)
	r = buffered
	magic, _ := buffered.Peek(2)
	if string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return false
		}
		r = unpacked
	}
	// These are the tags in profile.proto. The first five fields are messages that begin with their own field 1.
	const (
		messages = "\x0a\x12\x1a\x22\x2a"
		others   = "\x32\x5a\x6a"
		numbers  = "\x38\x40\x48\x50\x60\x68\x70\x78"
	)
	sawMessage := false
	for rest := head(r); len(rest) > 1; {
		tag := rest[:1]
		value, size := binary.Uvarint(rest[1:])
		if size <= 0 || !bytes.ContainsAny(tag, messages+others+numbers) {
			return size == 0 && sawMessage
		}
		rest = rest[1+size:]
		if bytes.ContainsAny(tag, numbers) {
			continue
		}
		body := rest[:min(value, uint64(len(rest)))]
		sawMessage = sawMessage || bytes.ContainsAny(tag, messages) && bytes.HasPrefix(body, []byte{0x08})
		rest = rest[len(body):]
	}
	return sawMessage
}
