package datatype

import (
	"cmp"
	dw "debug/dwarf"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/insn"
)

// A scope is a function's body, a block in it or an inlined call.
type scope struct {
	ranges  []dwarf.Range
	depth   int
	inlined dwarf.Entry // the innermost inlined call that it is in, if any
}

func (s *scope) has(pc uint64) bool {
	for _, r := range s.ranges {
		if r.Start <= pc && pc < r.End {
			return true
		}
	}
	return false
}

// A variable is a local variable or a parameter.
type variable struct {
	typ   *dataType
	scope *scope
	// isAddress is set for the pointer by which Go keeps a variable that moved to the heap.
	isAddress bool
	name      string
	rank      originRank
	// The origins of its own memory, and of what it points at. Each is made at its first use.
	asObject, asPointer *origin
}

// A statement is DWARF's word on what a register holds while some instructions run.
type statement struct {
	value value
	scope *scope
	reg   insn.Reg
}

// A citation attaches a statement to an instruction.
type citation struct {
	statement, next int32 // next is 1 + the index of the instruction's next citation, or 0
	// doubtful is set where the register was written after the statement began.
	// Either the variable changed in place, or its location is stale.
	doubtful bool
	// early is set before the statement begins, where the register already has the same value.
	early bool
}

// A stackPiece is a part of a variable in the frame.
type stackPiece struct {
	*variable
	code       dwarf.Range
	start, end int64 // from its base
	reach      int64 // the highest end of this piece and those before it
	offset     int64 // in the variable
	byPointer  bool  // the frame holds only the variable's address
}

// A stackIndex holds the pieces whose addresses count from one base, in order of start.
type stackIndex struct {
	base   insn.Reg
	pieces []stackPiece
}

// locals is what DWARF says of one function's variables.
type locals struct {
	statements   []statement
	citations    []citation
	first, last  []int32 // by instruction, 1 + the index of a citation, or 0
	stack        []stackIndex
	callees      map[uint64]dwarf.Entry // by return address
	hasVariables bool
	// atEntry is set if the code starts where calls come in, unlike a .cold part.
	atEntry bool
}

// A localsReader fills a function's locals. It is reused for its buffers.
type localsReader struct {
	*typeReader
	*locals
	code      *insn.Function
	followed  []dwarf.Range // the code that leads to a sample, in ascending order
	reads     []insn.RegSet // by instruction
	ranges    []dwarf.Range // behind the scopes
	frameBase piece
	locations []dwarf.Location
	pieces    []piece
	budget    int
}

var errTooManyLocations = errors.New("its DWARF is damaged (a function's location lists are too long for its code)")

// read finds the variables that live in the followed code of a function, which may be the zero Entry.
func (r *localsReader) read(function dwarf.Entry, code *insn.Function, followed []dwarf.Range) {
	n := len(code.Insts)
	r.followed, r.ranges = followed, r.ranges[:0]
	for i := range r.stack {
		r.stack[i].pieces = r.stack[i].pieces[:0]
	}
	*r.locals = locals{
		statements: r.statements[:0], citations: r.citations[:0], stack: r.stack, callees: map[uint64]dwarf.Entry{},
		first: zeroed(r.first, n), last: zeroed(r.last, n), atEntry: true,
	}
	if function.Tag() == 0 {
		return
	}
	// Many variables may share one long list. Real code stays below a tenth of this.
	r.code, r.budget = code, 1<<20+4096*n
	r.reads = zeroed(r.reads, n)
	for i := range code.Insts {
		r.reads[i] = registersRead(&code.Insts[i])
	}
	r.frameBase = piece{base: insn.NoReg}
	frameBase := appendPieces(nil, function.Expression(dw.AttrFrameBase), function.IndexedAddress)
	if len(frameBase) == 1 {
		r.frameBase = frameBase[0]
	}
	body := &scope{ranges: function.AppendRanges(nil)}
	r.atEntry = len(body.ranges) > 0 && body.ranges[0].Start == code.Start
	scopes := []*scope{body}
	err := function.Walk(func(e dwarf.Entry, depth int) bool {
		scopes = scopes[:depth+1]
		inner := r.visit(e, scopes[depth])
		scopes = append(scopes, inner)
		return inner != nil && r.budget > 0
	})
	if r.budget <= 0 {
		err = errTooManyLocations
	}
	if err != nil {
		r.note(err)
		r.read(dwarf.Entry{}, code, followed)
		r.atEntry = false
	}
	for _, index := range r.stack {
		slices.SortStableFunc(index.pieces, func(a, b stackPiece) int { return cmp.Compare(a.start, b.start) })
		reach := int64(-maxOffset)
		for i := range index.pieces {
			reach = max(reach, index.pieces[i].end)
			index.pieces[i].reach = reach
		}
	}
}

// emptied returns a buffer with room for n. slices.Grow would copy what it held, and grow in many small steps.
func emptied[T any](buffer []T, n int) []T {
	if n > cap(buffer) {
		return make([]T, 0, max(n, 2*cap(buffer)))
	}
	return buffer[:0]
}

func zeroed[T any](buffer []T, n int) []T {
	buffer = emptied(buffer, n)[:n]
	clear(buffer)
	return buffer
}

func registersRead(in *insn.Inst) (set insn.RegSet) {
	set = 1<<in.Mem.Base | 1<<in.Mem.Index
	if in.Mem.Use == insn.NoMem {
		set = 0
	}
	for _, e := range in.Effects() {
		set |= 1<<e.Src | 1<<e.Index
	}
	return set
}

// visit reads one entry, and returns the scope of its children if they matter.
func (r *localsReader) visit(e dwarf.Entry, outer *scope) *scope {
	const tagGNUCallSite, tagGNUParameterPack = 0x4109, 0x4108
	switch e.Tag() {
	case dw.TagVariable, dw.TagFormalParameter:
		r.addVariable(e, outer)
	case dw.TagCallSite:
		r.callees[e.Address(dw.AttrCallReturnPC)] = e.Follow(dw.AttrCallOrigin)
	case tagGNUCallSite:
		r.callees[e.Address(dw.AttrLowpc)] = e.Follow(dw.AttrAbstractOrigin)
	case tagGNUParameterPack:
		return outer
	case dw.TagLexDwarfBlock, dw.TagInlinedSubroutine, dw.TagTryDwarfBlock, dw.TagCatchDwarfBlock:
		inner := &scope{ranges: outer.ranges, depth: outer.depth + 1, inlined: outer.inlined}
		if e.HasCode() {
			start := len(r.ranges)
			r.ranges = e.AppendRanges(r.ranges)
			inner.ranges = r.ranges[start:]
			r.budget -= len(inner.ranges)
			if !slices.ContainsFunc(inner.ranges, r.isFollowed) {
				return nil
			}
		}
		if e.Tag() == dw.TagInlinedSubroutine {
			inner.inlined = e
		}
		return inner
	}
	return nil
}

// isFollowed reports whether some code lies in, or right next to, the code that leads to a sample.
func (r *localsReader) isFollowed(code dwarf.Range) bool {
	i := sort.Search(len(r.followed), func(i int) bool { return r.followed[i].End >= code.Start })
	return i < len(r.followed) && r.followed[i].Start <= code.End
}

func (r *localsReader) addVariable(e dwarf.Entry, s *scope) {
	if !e.Has(dw.AttrLocation) {
		return
	}
	t := r.typeOf(declared(e, dw.AttrType))
	isList := !isExpression(e)
	// A number in a register says nothing, and one with a list is in the frame only as a spill.
	if t.kind == voidType || isList && (t.kind == integerType || t.kind == floatType) {
		return
	}
	var err error
	r.locations, err = e.AppendLocations(r.locations[:0], dw.AttrLocation)
	r.note(err)
	r.budget -= len(r.locations)
	r.hasVariables = r.hasVariables || len(r.locations) > 0
	r.locations = slices.DeleteFunc(r.locations, func(l dwarf.Location) bool { return !r.isFollowed(l.Range) })
	if len(r.locations) == 0 {
		return
	}
	v := r.newVariable(e, t, s)
	for _, location := range r.locations {
		r.pieces = appendPieces(r.pieces[:0], location.Expression, e.IndexedAddress)
		for _, p := range r.pieces {
			r.addPiece(v, p, location.Range)
		}
	}
}

func isExpression(variable dwarf.Entry) bool {
	x := variable.Expression(dw.AttrLocation)
	return x.More()
}

func (r *localsReader) newVariable(e dwarf.Entry, t *dataType, s *scope) *variable {
	v := &variable{typ: t, scope: s, rank: fromOwnVariable}
	v.name, v.isAddress = strings.CutPrefix(string(declared(e, dw.AttrName).Text(dw.AttrName)), "&")
	switch {
	case v.name == "" || v.name == "this" || v.name == "self" || hasAnyPrefix(v.name, "__", "~", ".") || r.isLibraryCall(s.inlined):
		v.rank = noOrigin
	case v.name == "iter" && t.language == fields.Rust: // what a for loop is written out with
		v.rank = noOrigin
	case s.inlined.Tag() != 0:
		v.rank = fromInlined
	}
	if v.rank != noOrigin {
		v.typ = r.namedAfter(t, v.name)
	}
	return v
}

// isLibraryCall reports whether an inlined call is of Rust's standard library,
// whose variables mean nothing to the program's author. C++'s have reserved names.
func (r *localsReader) isLibraryCall(call dwarf.Entry) bool {
	if call.Tag() == 0 || r.unit.language != fields.Rust {
		return false
	}
	function := declared(call, dw.AttrName)
	isLibrary, known := r.libraryFunctions[function]
	if !known {
		scopes := function.Scopes()
		isLibrary = len(scopes) > 0 && slices.Contains([]string{"core", "alloc", "std", "hashbrown"}, scopes[0])
		r.libraryFunctions[function] = isLibrary
	}
	return isLibrary
}

// namedAfter gives an unnamed struct, or an array of such, the name of its variable.
func (r *typeReader) namedAfter(t *dataType, name string) *dataType {
	switch {
	case t.isAnonymous():
		return r.withAlias(t, name)
	case t.kind == arrayType && t.element.isAnonymous():
		array := *t
		array.element = r.withAlias(t.element, name)
		return &array
	}
	return t
}

func (r *localsReader) addPiece(v *variable, p piece, code dwarf.Range) {
	if p.base == baseFrame {
		p.base, p.displacement = r.frameBase.base, p.displacement+r.frameBase.displacement
	}
	if p.base == baseFile || p.base == insn.NoReg || abs(p.displacement) > maxOffset {
		return
	}
	abi := abiOf(r.code.Arch)
	onStack := p.base == baseCFA || p.base == abi.stackPointer || p.base == r.frameBase.base
	// With a realigned stack, gcc counts from rbp but keeps the CFA as the frame base.
	if p.storage != inValue && (onStack || p.base == abi.framePointer) {
		r.addToStack(v, p, code)
	}
	if onStack || p.base >= abi.registers {
		return
	}
	var held value
	switch {
	case p.storage == inMemory && p.size == 0 && !v.isAddress:
		held = r.pointerTo(v.typ, r.originOf(v, true))
	case p.storage == inValue && (p.size == 0 || p.size == wordSize):
		held = r.wordOf(v, p.offset)
	}
	if held.kind == pointer {
		r.addStatement(statement{held.plusConstant(-p.displacement), v.scope, p.base}, code)
	}
}

func (r *typeReader) originOf(v *variable, isObject bool) *origin {
	if v.rank == noOrigin {
		return nil
	}
	kept := &v.asPointer
	if isObject {
		kept = &v.asObject
	}
	if *kept == nil {
		*kept = r.intern(origin{v.name, v.rank, isObject})
	}
	return *kept
}

// wordOf returns the pointer that a variable has at an offset, or unknown.
func (r *typeReader) wordOf(v *variable, offset int64) value {
	if v.typ.kind == pointerType && offset == 0 {
		return r.pointerTo(r.targetOf(v.typ), r.originOf(v, v.isAddress))
	}
	return r.loadThrough(r.pointerTo(v.typ, r.originOf(v, true)).plusConstant(offset))
}

func (r *localsReader) addToStack(v *variable, p piece, code dwarf.Range) {
	s := stackPiece{variable: v, code: code, start: p.displacement, offset: p.offset, byPointer: p.storage == byPointer}
	s.end = s.start + cmp.Or(p.size, v.typ.size)
	if s.byPointer {
		s.end = s.start + wordSize
	}
	i := slices.IndexFunc(r.stack, func(index stackIndex) bool { return index.base == p.base })
	if i < 0 {
		i, r.stack = len(r.stack), append(r.stack, stackIndex{base: p.base})
	}
	r.stack[i].pieces = append(r.stack[i].pieces, s)
}

// addStatement cites a statement where it begins, and at each instruction in its range that reads the register.
func (r *localsReader) addStatement(s statement, code dwarf.Range) {
	if s.value.kind != pointer {
		return
	}
	r.statements = append(r.statements, s)
	if code != dwarf.Everywhere {
		r.cite(s.reg, code)
		return
	}
	for _, inScope := range s.scope.ranges {
		r.cite(s.reg, inScope)
	}
}

func (r *localsReader) cite(reg insn.Reg, code dwarf.Range) {
	insts := r.code.Insts
	begin := sort.Search(len(insts), func(i int) bool { return insts[i].Addr >= code.Start })
	if begin == len(insts) || code.End < code.Start {
		return
	}
	if code.Start == code.End && insts[begin].Addr == code.Start {
		// At a label, it may hold only for the code that falls through.
		if len(r.code.Blocks[r.code.BlockOf(begin)].Preds) < 2 || r.code.Blocks[r.code.BlockOf(begin)].First != begin {
			r.addCitation(begin, false)
		}
		return
	}
	if r.unit.language == fields.Go {
		r.citeEarly(reg, begin)
	}
	written := false
	for i := begin; i < len(insts) && insts[i].Addr < code.End && r.budget > 0; i++ {
		if i == begin || r.reads[i].Has(reg) {
			r.addCitation(i, written)
		}
		written = written || insts[i].Writes.Has(reg)
		r.budget--
	}
}

// citeEarly cites the last statement where the straight code before it uses the
// same value as an address. Go's location lists often begin some instructions
// late. In the other languages those instructions may see the memory as another type.
func (r *localsReader) citeEarly(reg insn.Reg, begin int) {
	const maxDistance = 24
	b := r.code.BlockOf(begin)
	for i := begin - 1; i >= max(begin-maxDistance, 0); i-- {
		if block := &r.code.Blocks[b]; i < block.First {
			if block.Open || len(block.Preds) != 1 || block.Preds[0] != b-1 {
				return
			}
			b--
		}
		in := &r.code.Insts[i]
		if in.Writes.Has(reg) || in.Kind == insn.Call {
			return
		}
		if in.Mem.Use != insn.NoMem && in.Mem.Base == reg {
			r.addCitation(i, true)
			r.citations[len(r.citations)-1].early = true
		}
	}
}

func (r *localsReader) addCitation(instruction int, doubtful bool) {
	r.citations = append(r.citations, citation{statement: int32(len(r.statements) - 1), doubtful: doubtful})
	added := int32(len(r.citations))
	if before := r.last[instruction]; before == 0 {
		r.first[instruction] = added
	} else {
		r.citations[before-1].next = added
	}
	r.last[instruction] = added
	r.budget -= 16
}
