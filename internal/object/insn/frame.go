package insn

// A frameDepth is how far rsp lies below rbp at some instruction.
type frameDepth struct {
	bytes   int64
	reached bool
	known   bool // rbp was set from rsp, which every path has since moved by the same constant
}

// FrameDepth returns how far rsp lies below rbp before instruction i of an amd64
// function that keeps a frame pointer. That is not known after alloca or a realignment.
func (f *Function) FrameDepth(i int) (bytes int64, ok bool) {
	if f.Arch != AMD64 || f.Garbled || len(f.Blocks) == 0 {
		return 0, false
	}
	atStart := make([]frameDepth, len(f.Blocks))
	atStart[0].reached = true
	for work := []int{0}; len(work) > 0; work = work[1:] {
		block := &f.Blocks[work[0]]
		atEnd := atStart[work[0]].after(f.Insts[block.First:block.End])
		for _, next := range block.Succs {
			joined := atEnd
			if atStart[next].reached && atStart[next] != atEnd {
				joined = frameDepth{reached: true}
			}
			if joined != atStart[next] {
				atStart[next], work = joined, append(work, next)
			}
		}
	}
	b := f.BlockOf(i)
	depth := atStart[b].after(f.Insts[f.Blocks[b].First:i])
	return depth.bytes, depth.reached && depth.known
}

func (d frameDepth) after(insts []Inst) frameDepth {
	for i := range insts {
		inst := &insts[i]
		if !inst.Writes.Has(RSP) && !inst.Writes.Has(RBP) {
			continue
		}
		before := d
		d = frameDepth{reached: before.reached}
		for _, e := range inst.Effects() {
			switch {
			case e.Op != Sum || e.Index != NoReg || e.Size != 8 || e.Src != RSP:
			case e.Dst == RBP:
				d.bytes, d.known = e.Imm, true
			case e.Dst == RSP && before.known && !inst.Writes.Has(RBP):
				d.bytes, d.known = before.bytes-e.Imm, true
			}
		}
	}
	return d
}
