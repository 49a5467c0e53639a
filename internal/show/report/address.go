package report

import (
	"fmt"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/object/insn"
)

// An instruction is the part of a row that only a report by address has.
type instruction struct{ address, text string }

// instructions returns one for each row, and why some have no text. An address
// is the binary's own; without the binary it is "+0x…", an offset in the file.
func (r *Report) instructions(rows []tally.Row) (found []instruction, problems []string) {
	found = make([]instruction, len(rows))
	if r.opts.By != tally.ByAddress {
		return found, nil
	}
	binaries := insn.New(r.opts.SymbolDirs)
	defer binaries.Close()
	for i, row := range rows {
		if row.Location == nil {
			continue
		}
		if row.Location.Mapping != nil && row.Location.Address == 0 {
			found[i].text = "(counted by line)"
			continue
		}
		if row.Location.Mapping == nil {
			found[i].address = fmt.Sprintf("%#x", row.Location.Address)
			continue
		}
		at, err := binaries.At(row.Location.Mapping, row.Location.Address)
		if err != nil {
			found[i].address = fmt.Sprintf("%#x", row.Offset)
			if row.Offset != row.Location.Address {
				found[i].address = "+" + found[i].address
			}
			if !slices.Contains(problems, err.Error()) {
				problems = append(problems, err.Error())
			}
			continue
		}
		found[i] = instruction{fmt.Sprintf("%#x", at.Address), at.Text}
		switch {
		case !row.IsLeaf:
			found[i].text = "(a call)" // a caller's address lies inside its instruction
		case at.Text == "":
			found[i].text = "(not decoded)"
		}
	}
	return found, problems
}
