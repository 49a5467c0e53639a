package symtab

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
)

// ErrHidden is the error for a kallsyms whose addresses are all 0.
var ErrHidden = errors.New("the kernel hides its addresses from this user")

// A Kernel is the symbols of a running kernel.
type Kernel struct {
	Functions, Variables Table
	// Marks holds the addresses of the symbols by which perf says where a kernel was loaded.
	Marks map[string]uint64
}

// ReadKallsyms reads lines such as "ffffffff81000000 T _stext" and
// "ffffffffc0a01000 t nft_hash\t[nf_tables]". Without modules it leaves out
// the second kind, which move at each boot.
func ReadKallsyms(r io.Reader, modules bool) (*Kernel, error) {
	// The list has no sizes, so a symbol reaches to the next one, up to a limit.
	const maxSize, maxSizeInModule = 1 << 20, 64 << 10
	k := &Kernel{Functions: Table{pools: make([][]byte, 1)}, Variables: Table{pools: make([][]byte, 1)}, Marks: map[string]uint64{}}
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 256<<10), 1<<20)
	for lines.Scan() {
		hex, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		addr, err := strconv.ParseUint(string(hex), 16, 64)
		if err != nil || addr == 0 || len(rest) < 3 {
			continue
		}
		kind := rest[0]
		name, module, _ := bytes.Cut(rest[2:], []byte("\t"))
		if len(module) > 0 && !modules {
			continue
		}
		e := entry{start: addr, end: addr + maxSize, unsized: true, binding: local}
		switch {
		case kind == 'W' || kind == 'w':
			e.binding = weak
		case kind < 'a':
			e.binding = global
		}
		switch string(name) {
		case "_text", "_stext":
			k.Marks[string(name)] = addr
		case "_etext", "_einittext", "_end":
			e.end = addr
		}
		if len(module) > 0 {
			e.end = addr + maxSizeInModule
		}
		if bytes.IndexByte([]byte("tTwW"), kind) >= 0 {
			k.Functions.add(e, name)
		} else {
			k.Variables.add(e, name)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if len(k.Functions.entries) == 0 {
		return nil, ErrHidden
	}
	k.Functions.finish()
	k.Variables.finish()
	return k, nil
}
