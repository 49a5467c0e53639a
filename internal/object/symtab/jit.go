package symtab

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
)

const maxJITLine = 1 << 20

// ReadJITMap names sorted addresses from lines of "START SIZE name", with the
// numbers in hex, and ignores other lines. The map does not say when code was
// replaced, so the last name of an address wins; reused counts the addresses
// that had another before.
func ReadJITMap(r io.Reader, addrs []uint64) (names []string, reused int, err error) {
	names = make([]string, len(addrs))
	// Lines can overlap, but not without end.
	budget := 1024 * len(addrs)
	conflict := make([]bool, len(addrs))
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxJITLine)
	for lines.Scan() {
		start, rest, startOK := cutHex(lines.Bytes())
		size, rest, sizeOK := cutHex(rest)
		if !startOK || !sizeOK || len(rest) == 0 {
			continue
		}
		i, _ := slices.BinarySearch(addrs, start)
		var name string
		for budget += 64; i < len(addrs) && addrs[i]-start < size; i++ {
			if name == "" {
				name = string(rest)
			}
			if names[i] != "" && names[i] != name && !conflict[i] {
				conflict[i] = true
				reused++
			}
			names[i] = name
			budget--
			if budget < 0 {
				return nil, 0, errors.New("its lines cover each address more than 1,024 times")
			}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, 0, err
	}
	return names, reused, nil
}

func cutHex(line []byte) (n uint64, rest []byte, ok bool) {
	line = bytes.TrimSpace(line)
	end := bytes.IndexAny(line, " \t")
	if end < 0 {
		return 0, nil, false
	}
	digits := line[:end]
	if end > 2 && digits[0] == '0' && digits[1]|0x20 == 'x' {
		digits = digits[2:]
	}
	n, err := strconv.ParseUint(string(digits), 16, 64)
	return n, bytes.TrimSpace(line[end:]), err == nil
}
