package perfdata

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hwprof/hwprof/internal/base/text"
)

const (
	magic          = "PERFILE2"
	pipeHeaderSize = 16
	fileHeaderSize = 104
	oldHeaderSize  = 72 // before there were features
	sectionSize    = 16
)

// Read streams a recording to a receiver. input may be a file, a pipe, or the
// folder that perf record --threads or --kcore makes. Damage is an error only
// when it leaves no sample; otherwise the summary warns of it.
func Read(input *os.File, findMachine MachineFinder, receiver Receiver) (*Summary, error) {
	r := newReader(findMachine, receiver)
	defer r.close()
	if err := r.readAny(input); err != nil {
		return nil, err
	}
	return r.finish()
}

func (r *reader) readAny(input *os.File) error {
	info, err := input.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return r.readFolder(input.Name())
	case !info.Mode().IsRegular():
		return r.readUnseekable(input)
	}
	r.fileSize = info.Size()
	if err := r.readFile(io.NewSectionReader(input, 0, r.fileSize)); err != nil {
		return err
	}
	if r.features.threaded {
		return errors.New("it is only the header of a recording made with --threads; give the folder that holds it")
	}
	return nil
}

// readFolder reads the file "data" and then each thread's "data.N". These have
// no rounds, so the queue sorts them as one.
func (r *reader) readFolder(dir string) error {
	err := withFile(filepath.Join(dir, "data"), r.readFile)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("it is a folder that perf did not write; give the perf.data file")
	}
	for n := 0; err == nil; n++ {
		err = withFile(filepath.Join(dir, "data."+strconv.Itoa(n)), func(file *io.SectionReader) error {
			return r.tolerate(r.readRecords(file))
		})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func withFile(path string, read func(*io.SectionReader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return read(io.NewSectionReader(file, 0, info.Size()))
}

func (r *reader) readUnseekable(input io.Reader) error {
	buffered := bufio.NewReader(input)
	start, err := buffered.Peek(pipeHeaderSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	headerSize, err := checkMagic(start)
	if err != nil {
		return err
	}
	if headerSize == pipeHeaderSize {
		_, _ = buffered.Discard(pipeHeaderSize) // they have been peeked at
		return r.tolerate(r.readRecords(buffered))
	}
	// The file form keeps its names and build ids at the end.
	spool, err := newScratchFile()
	if err != nil {
		return err
	}
	defer spool.discard()
	size, err := io.Copy(spool, buffered)
	if err != nil {
		return err
	}
	return r.readFile(io.NewSectionReader(spool, 0, size))
}

// checkMagic returns the size of the header that start begins.
func checkMagic(start []byte) (headerSize uint64, err error) {
	begins := func(prefix string) bool { return bytes.HasPrefix(start, []byte(prefix)) }
	switch {
	case len(start) == 0:
		return 0, errors.New("it is empty; record it again with perf record")
	case begins("2ELIFREP"):
		return 0, errors.New("it was recorded on a big-endian machine, and hwprof reads only little-endian recordings; use perf report")
	case begins("PERFFILE"):
		return 0, errors.New("it has the format of perf before Linux 3.4; record it again with a newer perf")
	case begins("\x1f\x8b"):
		return 0, errors.New("it is gzip data: give a pprof profile to hwprof report, and unpack a perf.data.gz with zcat FILE | hwprof import -")
	case begins("\x28\xb5\x2f\xfd"), begins("\xfd7zXZ"), begins("BZh"), begins("PK\x03\x04"):
		return 0, errors.New("it is a compressed file or an archive; unpack the perf.data first")
	case !begins(magic[:min(len(magic), len(start))]):
		return 0, errors.New("it is not a perf.data file; give the file that perf record wrote, not the text of perf script or perf stat")
	case len(start) < pipeHeaderSize:
		return 0, errHeaderCut
	}
	return le.Uint64(start[len(magic):]), nil
}

var errHeaderCut = errors.New("it is cut off inside its header; copy or record it again")

// A section is a range of the file, as the file claims it.
type section struct{ offset, size uint64 }

func (f *fields) section() section { return section{f.u64(), f.u64()} }

// read reports false for a section that does not lie inside the file.
func (s section) read(file *io.SectionReader) (*fields, bool) {
	size := uint64(file.Size())
	if s.offset > size || s.size > size-s.offset {
		return nil, false
	}
	content := make([]byte, s.size)
	n, _ := file.ReadAt(content, int64(s.offset))
	return &fields{rest: content}, n == len(content)
}

func (r *reader) readFile(file *io.SectionReader) error {
	start := make([]byte, fileHeaderSize)
	n, err := file.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	headerSize, err := checkMagic(start[:n])
	switch {
	case err != nil:
		return err
	case headerSize == pipeHeaderSize:
		return r.tolerate(r.readRecords(io.NewSectionReader(file, pipeHeaderSize, file.Size()-pipeHeaderSize)))
	case headerSize == oldHeaderSize:
		clear(start[oldHeaderSize:])
	case n < fileHeaderSize:
		return errHeaderCut
	}
	header := fields{rest: start[pipeHeaderSize:]}
	attrSize, attrs, data := header.u64(), header.section(), header.section()
	header.section() // event types, long unused
	featureBits := header.bytes(32)

	size := uint64(file.Size())
	if err := r.readAttrs(file, attrs, attrSize); err != nil {
		return err
	}
	switch {
	case data.offset > size:
		return errHeaderCut
	case data.size == 0 && (data.offset == size || !startsFeatureTable(file, data.offset)):
		r.damage = append(r.damage, "perf record did not finish writing it, so event names and build ids are missing")
		data.size = size - data.offset
	case data.size > size-data.offset:
		r.damage = append(r.damage, fmt.Sprintf("it is cut off after %s of its %s bytes of records, before its event names and build ids",
			text.Count(size-data.offset), text.Count(data.size)))
		data.size = size - data.offset
	default:
		r.readFeatures(file, data.offset+data.size, featureBits)
	}
	known := len(r.damage)
	err = r.readRecords(io.NewSectionReader(file, int64(data.offset), int64(data.size)))
	if known > 0 && errors.Is(err, errRecordCut) { // that has been said
		return nil
	}
	return r.tolerate(err)
}

// startsFeatureTable tells a recording without records from one whose header
// was never updated: a section's offset is small, and a record's header is not.
func startsFeatureTable(file *io.SectionReader, offset uint64) bool {
	word, ok := section{offset, 8}.read(file)
	return ok && word.u64() <= uint64(file.Size())
}

func (r *reader) readAttrs(file *io.SectionReader, attrs section, entrySize uint64) error {
	damaged := errors.New("its list of events is cut off or damaged; copy or record it again")
	table, ok := attrs.read(file)
	if !ok || entrySize < minAttrSize+sectionSize || entrySize > attrs.size {
		return damaged
	}
	room := uint64(file.Size()) // for all the ids together
	for range attrs.size / entrySize {
		a := parseAttr(table.bytes(entrySize - sectionSize))
		where := table.section()
		if where.size > room {
			return damaged
		}
		room -= where.size
		ids, ok := where.read(file)
		if !ok {
			return damaged
		}
		a.ids = ids.words(where.size / 8)
		if err := r.addAttr(a); err != nil {
			return err
		}
	}
	return nil
}

// readFeatures reads the table at offset, which has a section for each bit that is set.
func (r *reader) readFeatures(file *io.SectionReader, offset uint64, bits []byte) {
	whole := true
	for id := range uint64(8 * len(bits)) {
		if bits[id/8]>>(id%8)&1 == 0 {
			continue
		}
		entry, ok := section{offset, sectionSize}.read(file)
		offset += sectionSize
		parse := r.featureParser(id)
		if parse != nil {
			if ok {
				entry, ok = entry.section().read(file)
			}
			if ok {
				parse(entry)
			}
			whole = whole && ok && !entry.short
		}
	}
	if !whole {
		r.damage = append(r.damage, "the description at its end is cut off or damaged, so event names and build ids may be missing")
	}
}
