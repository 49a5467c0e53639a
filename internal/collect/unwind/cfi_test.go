package unwind

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// memoryFile is an ELF file that has no debug file.
type memoryFile []byte

func (m memoryFile) Contents() []byte { return m }

func (m memoryFile) Section(name string) ([]byte, uint64) {
	data, _ := must(elffile.Parse(m)).Data(name)
	return data, 0
}

func tableOf(path string) *fileTable { return newTable(memoryFile(must(os.ReadFile(path))), path) }

// A readelfRow is one row of readelf's table, by the names of its columns.
type readelfRow struct {
	first, last uint64
	cells       map[string]string
}

func readelfRows(t *testing.T, path string) (rows []readelfRow) {
	out := testenv.Run(t, exec.Command(testenv.Tool(t, "readelf"), "--debug-dump=no-follow-links", "--debug-dump=frames-interp", path))
	for entry := range strings.SplitSeq(out, "\n\n") {
		lines := strings.Split(strings.TrimSpace(entry), "\n")
		var start, end uint64
		_, span, _ := strings.Cut(lines[0], " pc=")
		if _, err := fmt.Sscanf(span, "%x..%x", &start, &end); err != nil || start == 0 || len(lines) < 3 {
			continue
		}
		columns, before := strings.Fields(lines[1]), len(rows)
		for _, line := range lines[2:] {
			cells := strings.Fields(strings.ReplaceAll(line, " (", "(")) // a register is "r1 (rdx)"
			row := readelfRow{first: must(strconv.ParseUint(cells[0], 16, 64)), last: end - 1, cells: map[string]string{}}
			for i, cell := range cells {
				row.cells[columns[i]] = cell
			}
			if row.first >= end {
				break
			}
			if len(rows) > before {
				rows[len(rows)-1].last = row.first - 1
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// agrees compares a rule with a row. exotic marks the rows that a rule cannot, or need not, spell out.
func (row readelfRow) agrees(r rule, a *arch) (ok, exotic bool) {
	sp, fp := "rsp", "rbp"
	if a.hasLinkRegister {
		sp, fp = "sp", "x29"
	}
	slot := func(column string) int32 {
		n, _ := strconv.ParseInt(strings.TrimPrefix(row.cells[column], "c"), 10, 32)
		return int32(n)
	}
	cfa, ra := row.cells["CFA"], row.cells["ra"]
	base := cfa[:max(strings.IndexAny(cfa, "+-"), 0)]
	kind, known := map[string]ruleKind{sp: fromSP, fp: fromFP, "rbx": fromBX}[base]
	scratch := slices.Index(strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15"), base)
	if a.hasLinkRegister {
		scratch, _ = strconv.Atoi(strings.TrimPrefix(base, "x"))
	}
	switch {
	case ra == "u" && !a.hasLinkRegister:
		return r.kind == outermost, false
	case cfa == "exp" || r.kind == signal || r.kind == outermost && ra == "u":
		return true, true
	case r.flags&raInRegister != 0: // readelf spells it "r5 (rdi)"
		return strings.HasPrefix(ra, fmt.Sprint("r", r.add)) && fmt.Sprintf("%s%+d", sp, r.offset) == cfa, true
	case !known && r.kind == fromOther:
		return int(r.add) == scratch && fmt.Sprintf("%s%+d", base, r.offset) == cfa && r.ra == slot("ra") && r.ra <= 0, true
	case !known || ra != "" && ra != "u" && slot("ra") == 0:
		return r.kind == noTable, true
	}
	offset := must(strconv.ParseInt(cfa[len(base):], 10, 32))
	return r == rule{kind: kind, offset: int32(offset), ra: slot("ra"), fp: slot(fp), bx: slot("rbx")}, false
}

func TestRulesAgreeWithReadelf(t *testing.T) {
	for name, path := range map[string]func(*testing.T) string{
		"libc":       func(t *testing.T) string { return testenv.Installed(t, "/usr/lib/*-linux-gnu/libc.so.6") },
		"libstdc++":  func(t *testing.T) string { return testenv.Installed(t, "/usr/lib/*-linux-gnu/libstdc++.so.6") },
		"arm64 libc": func(t *testing.T) string { return testenv.Installed(t, "/usr/aarch64-linux-gnu/lib/libc.so.6") },
		"static":     func(t *testing.T) string { return testenv.Build(t, "steps.c", "-static") },
		"debug_frame": func(t *testing.T) string {
			return testenv.Build(t, "steps.c", "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-gz")
		},
		"clang, 64-bit DWARF": func(t *testing.T) string {
			exe := filepath.Join(t.TempDir(), "steps")
			testenv.Run(t, exec.Command(testenv.Tool(t, "clang"), "-O2", "-g", "-gdwarf64", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables",
				"-o", exe, testenv.Root("testdata", "steps.c")))
			return exe
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := path(t)
			rows, table := readelfRows(t, path), tableOf(path)
			exotic, wrong := 0, 0
			for _, row := range rows {
				for _, addr := range []uint64{row.first, row.last} {
					r, _ := table.rule(addr)
					switch ok, rare := row.agrees(r, table.arch); {
					case row.first > row.last: // a row that the next one replaces
					case !ok:
						if wrong++; wrong < 10 {
							t.Errorf("%#x: got %+v, readelf has %v", addr, r, row.cells)
						}
					case rare:
						exotic++
					}
				}
			}
			t.Logf("%d rows, %d not compared in full", len(rows), exotic/2)
			if len(rows) < 30 || exotic/2 > 5+len(rows)/100 || table.err != nil {
				t.Errorf("%d rows, %d exotic, damage %v", len(rows), exotic/2, table.err)
			}
		})
	}
}

func TestFileWithoutSectionHeaders(t *testing.T) {
	exe := testenv.Build(t, "steps.c", "-fomit-frame-pointer")
	contents := must(os.ReadFile(exe))
	clear(contents[40:48]) // e_shoff
	bare := newTable(memoryFile(contents), exe)
	for _, row := range readelfRows(t, exe) {
		r, _ := bare.rule(row.first)
		if ok, _ := row.agrees(r, bare.arch); !ok {
			t.Errorf("%#x: got %+v, readelf has %v", row.first, r, row.cells)
		}
	}
}

func TestOtherArchitectureIsLeftAlone(t *testing.T) {
	contents := must(os.ReadFile(testenv.Build(t, "steps.c")))
	contents[18] = byte(elf.EM_RISCV)
	if r, _ := newTable(memoryFile(contents), "").rule(0x1100); r.kind != foreign {
		t.Errorf("got %+v", r)
	}
}
