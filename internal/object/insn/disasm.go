package insn

import (
	"fmt"
	"strings"

	pprof "github.com/google/pprof/profile"
	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A Reader finds binaries by path and build id. It never reads another build
// than the one recorded.
type Reader struct {
	symbolizer *symfile.Symbolizer
	binaries   map[*pprof.Mapping]*opened
}

// An Instruction is what lies at one location.
type Instruction struct {
	Address uint64 // the binary's own, as objdump shows it
	Text    string // in GNU syntax; empty where it cannot be decoded
}

type opened struct {
	file     *symfile.File
	mapping  symfile.Mapping
	sections []section
	err      error
}

type section struct {
	code  []byte
	start uint64
}

// New returns a Reader that also looks in dirs. The caller must close it.
func New(dirs []string) *Reader {
	return &Reader{symfile.New(symfile.Options{SymbolDirs: dirs}), map[*pprof.Mapping]*opened{}}
}

// Close releases the binaries.
func (r *Reader) Close() error { return r.symbolizer.Close() }

// At returns the instruction at an address of a mapping. Its error is the same
// for all addresses of one binary.
func (r *Reader) At(m *pprof.Mapping, address uint64) (Instruction, error) {
	b, ok := r.binaries[m]
	if !ok {
		b = r.open(m)
		r.binaries[m] = b
	}
	if b.err != nil {
		return Instruction{}, b.err
	}
	found := Instruction{Address: b.file.Address(b.mapping, address)}
	for _, s := range b.sections {
		if offset := found.Address - s.start; offset < uint64(len(s.code)) {
			found.Text = decode(b.file.Arch(), s.code[offset:], found.Address)
		}
	}
	return found, nil
}

func (r *Reader) open(m *pprof.Mapping) *opened {
	b := &opened{mapping: symfile.Mapping{Path: m.File, BuildID: m.BuildID, Start: m.Start, Len: m.Limit - m.Start, Offset: m.Offset}}
	switch {
	case strings.HasPrefix(m.File, "["), strings.HasPrefix(m.File, "//"):
		b.err = fmt.Errorf("%s has no instructions to show: its code is in no file", m.File)
		return b
	case m.BuildID == "":
		b.err = fmt.Errorf("%s has no build id, so nothing shows that its instructions are the ones recorded; link it with --build-id", m.File)
		return b
	}
	b.file = r.symbolizer.Open(b.mapping)
	if b.file.BuildID() == m.BuildID {
		for _, name := range []string{".text", ".plt", ".plt.sec", ".plt.got", ".init", ".fini"} {
			if code, start := b.file.Section(name); len(code) > 0 {
				b.sections = append(b.sections, section{code, start})
			}
		}
	}
	if len(b.sections) == 0 {
		b.err = fmt.Errorf("%s is missing or was rebuilt, so its instructions are not shown; name a folder that holds build %s with --symbols", m.File, m.BuildID)
	}
	return b
}

func decode(arch string, code []byte, address uint64) string {
	switch arch {
	case "amd64":
		// A lone prefix is how the decoder gives up on what it does not know.
		if inst, err := x86asm.Decode(code, 64); err == nil && inst.Op != 0 {
			return attSyntax(inst, address)
		}
	case "arm64":
		if inst, err := arm64asm.Decode(code); err == nil {
			return strings.TrimSpace(arm64asm.GNUSyntax(inst))
		}
	}
	return ""
}
