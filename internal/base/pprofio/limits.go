package pprofio

import (
	"errors"
	"fmt"
	"hash/maphash"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/text"
)

// These bound what a small, highly compressed file can make us allocate or walk through.
const (
	// An entry takes two bytes in a file, and about a hundred in memory.
	maxEntries = 20_000_000
	// A frame or a value takes one byte in a file, and eight in memory.
	maxFrames = 100_000_000
	// maxInlinedFrames counts each inlined line of each frame.
	maxInlinedFrames = 500_000_000
	maxStackDepth    = 100_000
	// maxParts bounds the sample types, the labels of one sample and the lines of one location.
	maxParts        = 2000
	maxCommentBytes = 512 << 20
)

// ErrTooMany is in the error for a profile that is past one of the limits.
var ErrTooMany = errors.New("it has more than the limit")

func tooMany(limit int, what string) error {
	return fmt.Errorf("%w of %s %s", ErrTooMany, text.Count(limit), what)
}

// CheckPacking refuses a profile that a small file makes by repeating itself. The samples,
// locations and names of a real one all differ, so each takes at least a bit of the packed file.
func CheckPacking(data []byte, packedSize int) error {
	const anyFile = 1_000_000
	limit := anyFile + 8*packedSize
	if len(data) <= 2*limit { // an entry takes at least two bytes
		return nil
	}
	entries := 0
	for top := (cursor{rest: data}); top.next(); {
		entries++
		if entries > limit {
			return tooMany(limit, "samples, locations and names for a file of its size")
		}
	}
	return nil
}

// A size counts the parts of an encoded profile.
type size struct {
	samples, otherBytes int
	entries, types      int
	frames, values      int
	// labelSets holds the hashes of the samples' labels, since equal ones share their memory.
	labelSets map[uint64]struct{}
	hash      maphash.Hash
}

// survey counts a profile's parts before anything is allocated for them.
func survey(data []byte) (*size, error) {
	s := &size{labelSets: map[uint64]struct{}{}}
	// Looking inside each message takes time, and only a large one, or a large file, can be past a limit.
	largeFile := len(data) > maxEntries
	top := cursor{rest: data}
	for top.next() {
		s.entries++
		inside := largeFile || len(top.payload) > maxParts
		var err error
		switch {
		case top.number == 0:
			err = errors.New("a field has no number")
		case top.number == profileSampleType:
			s.types++
		case top.number == profileComment:
			s.entries += integers(top.payload) - 1
		case top.number == profileSample && inside:
			err = s.addSample(top.payload)
		case top.number == profileLocation && inside:
			err = s.addLocation(top.payload)
		}
		if top.number == profileSample {
			s.samples++
		} else {
			s.otherBytes += len(top.whole)
		}
		switch {
		case err != nil:
			return nil, err
		case s.entries > maxEntries:
			return nil, tooMany(maxEntries, "samples, locations, lines, labels and names")
		case s.types > maxParts:
			return nil, tooMany(maxParts, "sample types")
		case max(s.frames, s.values) > maxFrames:
			return nil, tooMany(maxFrames, "frames or values")
		}
	}
	return s, top.err
}

func (s *size) addSample(message []byte) error {
	var frames, values, labels int
	s.hash.Reset()
	for c := (cursor{rest: message}); c.next(); {
		switch c.number {
		case sampleLocation:
			frames += integers(c.payload)
		case sampleValue:
			values += integers(c.payload)
		case sampleLabel:
			labels++
			s.hash.Write(c.whole)
		}
		switch {
		case frames > maxStackDepth:
			return tooMany(maxStackDepth, "frames in one stack")
		case max(labels, values) > maxParts:
			return tooMany(maxParts, "labels or values in one sample")
		}
	}
	s.frames += frames
	s.values += values
	if _, seen := s.labelSets[s.hash.Sum64()]; !seen {
		s.labelSets[s.hash.Sum64()] = struct{}{}
		s.entries += labels
	}
	return nil
}

func (s *size) addLocation(message []byte) error {
	lines := 0
	for c := (cursor{rest: message}); c.next() && lines <= maxParts; {
		if c.number == locationLine {
			lines++
		}
	}
	if lines > maxParts {
		return tooMany(maxParts, "inlined lines in one location")
	}
	s.entries += lines
	return nil
}

// integers counts the varints in a packed field. Only the last byte of each is below 0x80.
func integers(packed []byte) (n int) {
	for _, b := range packed {
		n += int(^b >> 7)
	}
	return n
}

// checkComments bounds the comments, of which many may name one long string.
func checkComments(p *pprof.Profile) error {
	total := 0
	for _, comment := range p.Comments {
		total += len(comment)
	}
	if total > maxCommentBytes {
		return tooMany(maxCommentBytes, "bytes of comments")
	}
	return nil
}

// checkInlining bounds the frames as a reader walks them, with each inlined line.
func checkInlining(p *pprof.Profile) error {
	var deepest, frames int
	for _, location := range p.Location {
		deepest = max(deepest, len(location.Line))
	}
	for _, s := range p.Sample {
		frames += len(s.Location)
	}
	if frames*deepest <= maxInlinedFrames {
		return nil
	}
	frames = 0
	for _, s := range p.Sample {
		for _, location := range s.Location {
			frames += len(location.Line)
		}
		if frames > maxInlinedFrames {
			return tooMany(maxInlinedFrames, "frames, inlined ones included")
		}
	}
	return nil
}
