// Package spe reads what Arm's Statistical Profiling Extension writes to an AUX
// buffer: one record, made of packets, for each operation that the CPU picked.
// A Trace turns the records of all CPUs into samples, live and from perf.data.
//
// The packets are those of the Arm Architecture Reference Manual, chapter
// "Statistical Profiling Extension Sample Record Specification".
package spe

import "encoding/binary"

// Packet headers. The lowest bits of the last four are an index or a class.
const (
	headerPadding   = 0x00
	headerEnd       = 0x01
	headerTimestamp = 0x71
	headerPC        = 0xb0
	headerDataAddr  = 0xb2
	headerLatency   = 0x98 // the total: from dispatch to completion
	headerContext   = 0x64
	headerOperation = 0x48

	// These two come with every size of payload, which bits 4 and 5 give.
	headerEvents = 0x42
	headerSource = 0x43

	// Headers from 0x20 to 0x3f have a second byte. Lower ones have no payload.
	firstExtended    = 0x20
	firstWithPayload = 0x40
)

// Classes of operation.
const (
	classMemory = 1
	classBranch = 2
)

// Bits of the events packet, and of the attr's event_filter.
const (
	eventRetired      = 1 << 1
	eventL1Access     = 1 << 2
	eventL1Refill     = 1 << 3
	eventTLBWalk      = 1 << 5
	eventMispredicted = 1 << 7
	eventLLCAccess    = 1 << 8
	eventLLCMiss      = 1 << 9
	eventRemote       = 1 << 10
)

// A packetSet says which packets a record has.
type packetSet uint8

const (
	hasPC packetSet = 1 << iota
	hasOperation
	hasEvents
	hasDataAddr
	hasLatency
	hasSource
	hasContext
	hasTimestamp
)

// An operation is one record.
type operation struct {
	has       packetSet
	class     uint8
	subclass  uint8
	pc, addr  uint64 // as the packets have them: the top byte is not address
	events    uint64
	latency   uint64 // cycles
	source    uint64 // each design has its own codes
	context   uint64 // CONTEXTIDR, where the kernel keeps the thread's id
	timestamp uint64 // the generic timer's count
}

// A verdict is what decodeRecord found.
type verdict int

const (
	whole      verdict = iota
	damaged            // the bytes are no record
	incomplete         // the data ends before the record does
)

// maxRecordSize is the most that PMSIDR_EL1.MaxSize can say.
const maxRecordSize = 2048

// decodeRecord reads the first record of data into op, and returns how many
// bytes that used up. Of an incomplete record, only the padding before it is used up.
func decodeRecord(data []byte, op *operation) (used int, v verdict) {
	*op = operation{}
	start := skipPadding(data, 0)
	for at := start; at < len(data); {
		if at-start > maxRecordSize {
			return at, damaged
		}
		header, payload, size := readPacket(data[at:])
		if size == 0 {
			break
		}
		if header == headerPC && op.has&hasPC != 0 { // the record was cut short, and the next begins here
			return at, damaged
		}
		op.take(header, payload)
		at += size
		if header == headerEnd || header == headerTimestamp {
			if op.has&hasPC == 0 || op.has&(hasOperation|hasEvents) == 0 {
				return at, damaged
			}
			return at, whole
		}
		at = skipPadding(data, at)
	}
	if len(data)-start > 2*maxRecordSize { // all padding, after the start of a record
		return len(data), damaged
	}
	return start, incomplete
}

func skipPadding(data []byte, at int) int {
	for at < len(data) && data[at] == headerPadding {
		at++
	}
	return at
}

// readPacket returns the first packet of data, with the size 0 if that is cut
// off. Every header tells its packet's size, so unknown ones can be skipped.
func readPacket(data []byte) (header byte, payload uint64, size int) {
	header, size = data[0], 1
	sized := header
	if header >= firstExtended && header < firstWithPayload {
		if len(data) < 2 {
			return 0, 0, 0
		}
		sized, size = data[1], 2
		// The first byte holds the high bits of an address's or a counter's index.
		if header == firstExtended && sized >= headerLatency {
			header = sized
		}
	}
	if sized < firstWithPayload {
		return header, 0, size
	}
	length := 1 << (sized >> 4 & 3)
	switch rest := data[size:]; {
	case len(rest) >= 8:
		payload = binary.LittleEndian.Uint64(rest) & (1<<(8*length) - 1)
	case len(rest) >= length:
		var word [8]byte
		copy(word[:], rest[:length])
		payload = binary.LittleEndian.Uint64(word[:])
	default:
		return 0, 0, 0
	}
	return header, payload, size + length
}

// take stores a packet, if it is one that we have a use for.
func (op *operation) take(header byte, payload uint64) {
	switch header {
	case headerPC:
		op.has, op.pc = op.has|hasPC, payload
	case headerDataAddr:
		op.has, op.addr = op.has|hasDataAddr, payload
	case headerLatency:
		op.has, op.latency = op.has|hasLatency, payload
	case headerTimestamp:
		op.has, op.timestamp = op.has|hasTimestamp, payload
	case headerContext, headerContext + 1: // of EL1 and EL2
		op.has, op.context = op.has|hasContext, payload
	case headerOperation, headerOperation + classMemory, headerOperation + classBranch:
		op.has, op.class, op.subclass = op.has|hasOperation, header-headerOperation, uint8(payload)
	case headerEvents, headerEvents + 0x10, headerEvents + 0x20, headerEvents + 0x30:
		op.has, op.events = op.has|hasEvents, payload
	case headerSource, headerSource + 0x10, headerSource + 0x20, headerSource + 0x30:
		op.has, op.source = op.has|hasSource, payload
	}
}
