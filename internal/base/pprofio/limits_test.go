package pprofio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
)

func message(number byte, parts ...[]byte) []byte {
	content := bytes.Join(parts, nil)
	return append(binary.AppendUvarint([]byte{number<<3 | delimited}, uint64(len(content))), content...)
}

func TestEveryPartCounts(t *testing.T) {
	one := func(number byte) []byte { return []byte{number << 3, 1} }
	stack := func(frames int) []byte {
		return message(profileSample, one(sampleValue), message(sampleLocation, bytes.Repeat([]byte{1}, frames)))
	}
	location := func(lines int) []byte {
		return message(profileLocation, one(1), bytes.Repeat(message(locationLine, one(1)), lines))
	}
	labelled := func(labels int) []byte {
		return message(profileSample, one(sampleValue), bytes.Repeat(message(sampleLabel, one(labelKey)), labels))
	}
	head := slices.Concat(message(profileSampleType), message(profileString), message(profileString, make([]byte, 1<<20)), message(5, one(1)))
	for want, parts := range map[string][][]byte{
		"":                        {location(maxParts), stack(maxStackDepth), labelled(maxParts)},
		"frames in one stack":     {location(1), stack(maxStackDepth + 1)},
		"frames or values":        slices.Repeat([][]byte{stack(maxStackDepth)}, maxFrames/maxStackDepth+1),
		"lines in one location":   {location(maxParts + 1)},
		"inlined ones included":   {location(maxParts), bytes.Repeat(stack(maxStackDepth), 3)},
		"labels or values in one": {labelled(maxParts + 1)},
		"sample types":            {bytes.Repeat(message(profileSampleType), maxParts)},
		"lines, labels and names": {message(profileComment, make([]byte, maxEntries))},
		"bytes of comments":       {bytes.Repeat(one(profileComment), 513)},
	} {
		_, err := Parse(bytes.Join(append(parts, head), nil))
		if want == "" && err != nil || want != "" && (!errors.Is(err, ErrTooMany) || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
