package simulate

import (
	"fmt"
	"math/bits"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
)

// sysfs takes a "level type size ways line" for each cache.
func sysfs(caches ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for i, cache := range caches {
		for j, value := range strings.Fields(cache) {
			name := []string{"level", "type", "size", "ways_of_associativity", "coherency_line_size"}[j]
			tree[fmt.Sprintf("sys/devices/system/cpu/cpu0/cache/index%d/%s", i, name)] = &fstest.MapFile{Data: []byte(value + "\n")}
		}
	}
	return tree
}

func TestChooseCaches(t *testing.T) {
	server := sysfs("1 Data 48K 12 64", "1 Instruction 32K 8 64", "2 Unified 1280K 20 64", "3 Unified 49152K 12 64")
	for _, test := range []struct {
		root                fstest.MapFS
		flag, want, remarks string
	}{
		{server, "", "L1=48K:12:64,ICACHE=32K:8:64,LLC=48M:12:64", ""},
		{server, "l1=32k, LL=8MiB:16:128", "L1=32K:8:64,ICACHE=32K:8:64,LLC=8M:16:128", ""},
		// 53,248 sets become 32,768, and 11 ways 17.9.
		{sysfs("1 Data 32K 8 64", "1 Instruction 32K 8 64", "3 Unified 36608K 11 64"), "",
			"L1=32K:8:64,ICACHE=32K:8:64,LLC=36M:18:64", "LLC=36608K:11:64 is simulated as 36M:18:64"},
		{sysfs("1 Data 64K 4 64", "1 Instruction 64K 4 64", "2 Unified 1024K 8 64", "3 Unified"), "",
			"L1=64K:4:64,ICACHE=64K:4:64,LLC=8M:16:64", "does not tell the shape of its LLC"},
		{sysfs(), "L1=16K:4,ICACHE=16K:4,LLC=1M", "L1=16K:4:64,ICACHE=16K:4:64,LLC=1M:16:64", ""},
	} {
		g, remarks, err := chooseCaches(test.root, test.flag)
		said := strings.Join(remarks, "\n")
		if err != nil || g.String() != test.want || !strings.Contains(said, test.remarks) || (said == "") != (test.remarks == "") {
			t.Errorf("%q: got %v, %q, %v; want %s, %q", test.flag, g, said, err, test.want, test.remarks)
		}
	}
}

func TestBadCaches(t *testing.T) {
	for flag, want := range map[string]string{
		"32K": "write LEVEL=SIZE", "L1=": "write LEVEL=SIZE", "L1=0": "write LEVEL=SIZE", "L1=32K:x": "write LEVEL=SIZE",
		"L1=32K:8:64:1": "write LEVEL=SIZE", "L1=-1K": "write LEVEL=SIZE", "L1=32K,": "write LEVEL=SIZE", "L1=32768,8,64": "write LEVEL=SIZE",
		"L1=32K,D1=16K": "twice", "L1=32K:8:48": "power of two", "LLC=2G": "at most 1G", "L1=1K:32": "one for each way", "L1=32": "two lines",
	} {
		if _, _, err := chooseCaches(sysfs(), flag); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", flag, err, want)
		}
	}
}

func TestEveryAcceptedCacheSuitsCallgrindAndReadsBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		flag := fmt.Sprintf("LLC=%d%s", rapid.IntRange(1, largestCache).Draw(t, "size"), rapid.StringMatching(`(:[1-9][0-9]?(:(32|64|128))?)?`).Draw(t, "shape"))
		g, _, err := chooseCaches(sysfs(), flag)
		if err != nil {
			return
		}
		c := g[lastCache]
		if way := c.ways * c.line; c.size%way != 0 || bits.OnesCount64(uint64(c.size/way)) != 1 || c.size <= c.line {
			t.Fatalf("%s became %v", flag, c)
		}
		if again, remarks, err := chooseCaches(sysfs(), g.String()); again != g || remarks != nil {
			t.Fatalf("%v reads back as %v, %q, %v", g, again, remarks, err)
		}
	})
}
