package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"
)

// A cache is one level of the model. Sizes are bytes.
type cache struct{ size, ways, line int64 }

// A geometry holds the caches in the order of levels.
type geometry [len(levels)]cache

var levels = [...]struct {
	name, option string // ours and callgrind's
	typical      cache  // for a machine that does not tell
}{
	{"L1", "D1", cache{32 << 10, 8, 64}},
	{"ICACHE", "I1", cache{32 << 10, 8, 64}},
	{"LLC", "LL", cache{8 << 20, 16, 64}},
}

// Indexes into levels.
const (
	dataCache = iota
	instructionCache
	lastCache
)

const (
	largestCache = 1 << 30
	cacheSyntax  = "write LEVEL=SIZE[:WAYS[:LINE]] for any of L1, ICACHE and LLC, such as L1=32K:8:64,LLC=8M"
)

// String returns the geometry as --cache takes it.
func (g geometry) String() string {
	var parts []string
	for i, c := range g {
		parts = append(parts, levels[i].name+"="+c.String())
	}
	return strings.Join(parts, ",")
}

func (c cache) String() string {
	size, unit := c.size, ""
	for _, next := range []string{"K", "M", "G"} {
		if size%1024 == 0 {
			size, unit = size/1024, next
		}
	}
	return fmt.Sprintf("%d%s:%d:%d", size, unit, c.ways, c.line)
}

// check applies callgrind's rules, but for the one on sets that fit mends.
func (c cache) check() error {
	switch {
	case c.line < 32 || c.line > 4096 || bits.OnesCount64(uint64(c.line)) != 1:
		return errors.New("a line must be a power of two from 32 to 4096 bytes")
	case c.size > largestCache:
		return errors.New("a cache may have at most 1G")
	case c.ways < 1 || c.size < 2*c.line || c.ways > c.size/c.line:
		return errors.New("the size must hold two lines, and one for each way")
	}
	return nil
}

// fit returns the nearest cache whose number of sets is a power of two, as
// callgrind demands. It keeps the size as well as it can, by adding ways.
func (c cache) fit() cache {
	sets := int64(1) << (bits.Len64(uint64(c.size/c.line/c.ways)) - 1)
	way := sets * c.line
	ways := min(c.size+way/2, largestCache) / way
	return cache{ways * way, ways, c.line}
}

// waysNear returns a number of ways near c's own with which its size needs no fitting, if there is one.
func (c cache) waysNear() int64 {
	lines := c.size / c.line
	ways := lines >> bits.TrailingZeros64(uint64(lines))
	for 3*ways < 2*c.ways {
		ways *= 2
	}
	if ways > 4*c.ways {
		return c.ways
	}
	return ways
}

// hostCaches reads the first CPU's caches, because valgrind misreads the last
// level in a virtual machine. What sysfs does not tell stays zero.
func hostCaches(root fs.FS) (g geometry) {
	dirs, _ := fs.Glob(root, "sys/devices/system/cpu/cpu0/cache/index*") // the pattern is valid
	highest := int64(1)
	for _, dir := range dirs {
		read := func(name string) string {
			content, _ := fs.ReadFile(root, path.Join(dir, name))
			return strings.TrimSpace(string(content))
		}
		number := func(name string) int64 {
			n, _ := units.RAMInBytes(read(name))
			return n
		}
		c := cache{number("size"), number("ways_of_associativity"), number("coherency_line_size")}
		if c.check() != nil {
			c = cache{}
		}
		level, kind := number("level"), read("type")
		switch {
		case level == 1 && kind == "Instruction":
			g[instructionCache] = c
		case level == 1:
			g[dataCache] = c
		case level > highest && kind != "Instruction":
			g[lastCache], highest = c, level
		}
	}
	return g
}

// parseCaches reads the value of --cache. What it does not give stays zero.
func parseCaches(list string) (g geometry, err error) {
	if list == "" {
		return g, nil
	}
	for item := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(item, "=")
		level := levelNamed(strings.TrimSpace(name))
		c, ok := parseCache(value)
		switch {
		case level < 0 || !ok:
			return g, fmt.Errorf("--cache cannot read %.80q; %s", item, cacheSyntax)
		case g[level].size != 0:
			return g, fmt.Errorf("--cache gives %s twice; keep one", levels[level].name)
		}
		g[level] = c
	}
	return g, nil
}

func levelNamed(name string) int {
	for i, level := range levels {
		if strings.EqualFold(name, level.name) || strings.EqualFold(name, level.option) {
			return i
		}
	}
	return -1
}

func parseCache(value string) (cache, bool) {
	fields := strings.Split(strings.TrimSpace(value), ":")
	var numbers [3]int64
	if len(fields) > len(numbers) {
		return cache{}, false
	}
	numbers[0], _ = units.RAMInBytes(fields[0])
	for i := 1; i < len(fields); i++ {
		numbers[i], _ = strconv.ParseInt(fields[i], 10, 64)
	}
	return cache{numbers[0], numbers[1], numbers[2]}, slices.Min(numbers[:len(fields)]) > 0
}

// chooseCaches takes what list gives, and the rest from the machine. The
// remarks tell where the result differs from both.
func chooseCaches(root fs.FS, list string) (g geometry, remarks []string, err error) {
	given, err := parseCaches(list)
	if err != nil {
		return g, nil, err
	}
	for i, host := range hostCaches(root) {
		level, base := levels[i], cmp.Or(host, levels[i].typical)
		wanted := cache{cmp.Or(given[i].size, base.size), cmp.Or(given[i].ways, base.ways), cmp.Or(given[i].line, base.line)}
		if err := wanted.check(); err != nil {
			return g, nil, fmt.Errorf("--cache %s=%v cannot be simulated: %w", level.name, wanted, err)
		}
		if given[i].size != 0 && given[i].ways == 0 {
			wanted.ways = wanted.waysNear()
		}
		g[i] = wanted.fit()
		switch {
		case given[i].size == 0 && host.size == 0:
			remarks = append(remarks, fmt.Sprintf("This machine does not tell the shape of its %s, so %v is assumed; give yours with --cache.", level.name, g[i]))
		case g[i] != wanted:
			remarks = append(remarks, fmt.Sprintf("%s=%v is simulated as %v, because the number of sets must be a power of two.", level.name, wanted, g[i]))
		}
	}
	return g, remarks, nil
}
