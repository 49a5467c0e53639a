package symtab

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

const (
	jitMap = "1000 10 LazyCompile:*f app.js:1\n" + // node
		"0x0000000000002000 0x0000000000000020 long Hot.spin(long)\r\n" + // Java
		"not a line\n" +
		"1008 4 py::g:app.py"
	kallsyms = "ffffffff81000000 T _stext\nffffffff81000100 t local_alias\nffffffff81000100 T vfs_read\n" +
		"ffffffff81000200 T _etext\nffffffff82000000 D jiffies\nffffffffc0a01000 t nft_hash\t[nf_tables]\n"
)

func TestJITMap(t *testing.T) {
	names, reused, err := ReadJITMap(strings.NewReader(jitMap), []uint64{0xfff, 0x1000, 0x1008, 0x1010, 0x201f})
	if want := []string{"", "LazyCompile:*f app.js:1", "py::g:app.py", "", "long Hot.spin(long)"}; err != nil || reused != 1 || !slices.Equal(names, want) {
		t.Errorf("got %q, %d reused, %v; want %q, 1 reused", names, reused, err, want)
	}
}

func TestJITMapLimits(t *testing.T) {
	addrs := make([]uint64, 1000)
	for name, content := range map[string]string{"overlap": strings.Repeat("0 1 f\n", 2000), "long line": strings.Repeat("x", 2<<20)} {
		if _, _, err := ReadJITMap(strings.NewReader(content), addrs); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestKallsyms(t *testing.T) {
	for _, modules := range []bool{true, false} {
		k, err := ReadKallsyms(strings.NewReader(kallsyms), modules)
		if err != nil {
			t.Fatal(err)
		}
		want := map[uint64]string{0xffffffff810001ff: "vfs_read", 0xffffffff81000200: "", 0xffffffffc0a01010: "", 0xffffffffc0b00000: ""}
		if modules {
			want[0xffffffffc0a01010] = "nft_hash"
		}
		for addr, name := range want {
			if got := k.Functions.Find(addr).Name(""); got != name {
				t.Errorf("modules %v: %#x is %q, want %q", modules, addr, got, name)
			}
		}
	}
	if _, err := ReadKallsyms(strings.NewReader("0000000000000000 T _stext\n"), true); !errors.Is(err, ErrHidden) {
		t.Errorf("a list of zeros: %v", err)
	}
}

func FuzzTextTables(f *testing.F) {
	f.Add(jitMap, uint64(0x1008))
	f.Add(kallsyms, uint64(0xffffffff81000100))
	f.Fuzz(func(t *testing.T, content string, addr uint64) {
		names, _, _ := ReadJITMap(strings.NewReader(content), []uint64{addr})
		if k, err := ReadKallsyms(strings.NewReader(content), true); err == nil {
			names = append(names, k.Functions.Find(addr).Name(""))
		}
		for _, name := range names {
			if !strings.Contains(content, name) {
				t.Errorf("%q is not in the input", name)
			}
		}
	})
}
