package perfdata

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

// Record types. Those from typeAttr on are perf's, not the kernel's.
const (
	typeSample            = 9
	typeCallchainDeferred = 22
	typeAttr              = 64
	typeEventType         = 65
	typeTracingData       = 66
	typeBuildID           = 67
	typeRound             = 68
	typeAuxTraceInfo      = 70
	typeAuxTrace          = 71
	typeEventUpdate       = 78
	typeTimeConv          = 79
	typeFeature           = 80
	typeCompressed        = 81
	typeCompressed2       = 83
)

const (
	recordHeaderSize = 8
	streamBufferSize = 64 << 10 // holds the largest record, and stays in the CPU's cache
	// maxZstdWindow is what perf's highest compression level needs.
	maxZstdWindow = 128 << 20
)

const errRecordCut = damageError("it ends in the middle of a record")

func recordType(raw []byte) uint32 { return le.Uint32(raw) }

func recordSize(raw []byte) int { return int(le.Uint16(raw[6:])) }

// A framer splits a stream into records.
type framer struct {
	in    *bufio.Reader
	ahead []byte            // the end of in's buffer, which has not been handed out
	file  *io.SectionReader // what in reads, if that can be read again
}

func newFramer(in io.Reader) *framer {
	file, _ := in.(*io.SectionReader)
	return &framer{in: bufio.NewReaderSize(in, streamBufferSize), file: file}
}

// next returns a record that is valid until the next call, or io.EOF.
func (f *framer) next() ([]byte, error) {
	if len(f.ahead) < recordHeaderSize {
		if err := f.fill(recordHeaderSize); err != nil {
			return nil, cutIfEOF(err, len(f.ahead) > 0)
		}
	}
	kind, size := recordType(f.ahead), recordSize(f.ahead)
	if size < recordHeaderSize || kind == 0 || kind > 0xffff {
		return nil, damagef("a record is damaged (type %d, size %d), which hides all those after it", kind, size)
	}
	if len(f.ahead) < size {
		if err := f.fill(size); err != nil {
			return nil, cutIfEOF(err, true)
		}
	}
	raw := f.ahead[:size]
	f.ahead = f.ahead[size:]
	return raw, nil
}

// fill reads until at least n bytes are ahead.
func (f *framer) fill(n int) error {
	_, _ = f.in.Discard(f.in.Buffered() - len(f.ahead)) // they are in the buffer
	_, err := f.in.Peek(n)
	f.ahead, _ = f.in.Peek(f.in.Buffered())
	return err
}

func (f *framer) skip(n uint64) error {
	_, err := f.copyTo(io.Discard, int64(min(n, 1<<63-1)))
	return err
}

// copyTo writes out the next bytes, which are no records.
func (f *framer) copyTo(to io.Writer, size int64) (int64, error) {
	_ = f.fill(0)
	n, err := io.CopyN(to, f.in, size)
	f.ahead, _ = f.in.Peek(f.in.Buffered())
	return n, cutIfEOF(err, true)
}

// leaveInFile passes over the next bytes, and returns where they lie.
func (f *framer) leaveInFile(size int64) (*io.SectionReader, error) {
	position, _ := f.file.Seek(0, io.SeekCurrent) // a section cannot fail to seek within itself
	start := position - int64(len(f.ahead))
	if size <= int64(len(f.ahead)) {
		f.ahead = f.ahead[size:]
		return io.NewSectionReader(f.file, start, size), nil
	}
	present := min(size, f.file.Size()-start)
	_, _ = f.file.Seek(start+present, io.SeekStart)
	f.in.Reset(f.file)
	f.ahead = nil
	if present < size {
		return io.NewSectionReader(f.file, start, present), errRecordCut
	}
	return io.NewSectionReader(f.file, start, size), nil
}

func cutIfEOF(err error, inRecord bool) error {
	if inRecord && errors.Is(err, io.EOF) {
		return errRecordCut
	}
	return err
}

// readRecords reads a stream to its end.
func (r *reader) readRecords(in io.Reader) error {
	outer := &compressedBytes{reader: r, records: newFramer(in)}
	outer.advance()
	if outer.err != nil {
		return outer.end()
	}
	r.rounds.compressed = true
	// One decoder reads no further than the block that it needs, which keeps
	// the records inside in step with those between the compressed ones.
	inflated, err := zstd.NewReader(outer, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return err
	}
	defer inflated.Close()
	inner := newFramer(inflated)
	for {
		raw, err := inner.next()
		switch {
		case err == nil:
			if err := r.handle(raw, inner); err != nil {
				return err
			}
		case outer.err == nil:
			return damagef("its compressed records are damaged (%v)", err)
		case outer.end() == nil && len(inner.ahead) > 0:
			return errRecordCut
		default: // perf never closes the zstd frame, so running dry is its end
			return outer.end()
		}
	}
}

// compressedBytes yields the one zstd stream that runs through all compressed
// records, and handles the records between them on its way.
type compressedBytes struct {
	reader  *reader
	records *framer
	payload []byte
	err     error
}

func (c *compressedBytes) Read(p []byte) (int, error) {
	c.advance()
	if c.err != nil {
		return 0, c.err
	}
	n := copy(p, c.payload)
	c.payload = c.payload[n:]
	return n, nil
}

// advance handles records until there is a payload or an error.
func (c *compressedBytes) advance() {
	for len(c.payload) == 0 && c.err == nil {
		var raw []byte
		raw, c.err = c.records.next()
		if c.err != nil {
			return
		}
		switch recordType(raw) {
		case typeCompressed:
			c.payload = raw[recordHeaderSize:]
		case typeCompressed2:
			body := fields{rest: raw[recordHeaderSize:]}
			c.payload = body.bytes(body.u64())
			if body.short {
				c.err = damageError("a compressed record is shorter than it claims")
			}
		default:
			c.err = c.reader.handle(raw, c.records)
		}
	}
}

func (c *compressedBytes) end() error {
	if errors.Is(c.err, io.EOF) {
		return nil
	}
	return c.err
}

// handle acts on one record that is not compressed.
func (r *reader) handle(raw []byte, from *framer) error {
	kind := recordType(raw)
	switch {
	case !isKnownType(kind):
		r.unknownTypes[kind]++
		return nil
	case kind < typeAttr:
		return r.enqueue(raw)
	}
	body := &fields{rest: raw[recordHeaderSize:]}
	switch kind {
	case typeRound:
		if r.trace.present {
			return nil
		}
		return r.queue.release(r.rounds.finish())
	case typeTracingData: // these two are followed by bytes that their size leaves out
		return from.skip(body.u32())
	case typeAuxTrace:
		return r.trace.readPiece(body, from)
	case typeAuxTraceInfo:
		r.trace.readInfo(body)
	case typeTimeConv:
		r.trace.readClock(body)
	case typeAttr:
		return r.readAttrRecord(body)
	case typeBuildID:
		r.settle()
		r.features.readBuildIDs(&fields{rest: raw})
	case typeFeature:
		parse := r.featureParser(body.u64())
		if parse != nil {
			r.settle()
			parse(body)
		}
	case typeEventUpdate:
		const updateName = 2
		what, id := body.u64(), body.u64()
		if what == updateName {
			r.features.nameByID(id, untilZero(body.rest))
		}
	case typeEventType:
		config := body.u64()
		for _, a := range r.attrs {
			if a.kind == pmuTracepoint && a.config == config {
				a.name = untilZero(body.rest)
			}
		}
	}
	return nil
}

func (r *reader) readAttrRecord(body *fields) error {
	peek := *body
	peek.u32() // type
	size := max(peek.u32(), minAttrSize)
	a := parseAttr(body.bytes(size))
	if body.short {
		return damageError("the description of an event is damaged")
	}
	if r.decoder != nil { // too late for the profile: its samples will count as undecodable
		return nil
	}
	a.ids = body.words(uint64(len(body.rest) / 8))
	return r.addAttr(a)
}

// rounds works out how far the records are complete. In each round perf drains
// every ring once, so no later record is older than the newest of the round before.
type rounds struct {
	newest     uint64
	before     [2]uint64 // newest at the end of the last two rounds
	compressed bool      // the compressor may hold a round's end back until the next
}

// finish ends a round, and returns the time up to which records can be released.
func (r *rounds) finish() uint64 {
	limit := r.before[0]
	if r.compressed {
		limit = r.before[1]
	}
	r.before = [2]uint64{r.newest, r.before[0]}
	return limit
}
