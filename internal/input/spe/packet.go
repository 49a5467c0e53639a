// Package spe reads what Arm's Statistical Profiling Extension writes to an AUX
// buffer: one record, made of packets, for each operation that the CPU picked.
// A Trace turns the records of all CPUs into samples, live and from perf.data.
//
// The packets are those of the Arm Architecture Reference Manual, chapter
// "Statistical Profiling Extension Sample Record Specification".
package spe

import (
	"encoding/binary"
	"math/bits"
)

// Packet headers. Bits 4 and 5 give the size of the payload.
const (
	headerPadding   = 0x00
	headerEnd       = 0x01
	headerTimestamp = 0x71 // it also ends a record

	// Headers from 0x20 to 0x3f have a second byte. Lower ones have no payload.
	firstExtended    = 0x20
	firstWithPayload = 0x40
	firstIndexed     = 0x98 // counters, then addresses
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

// A packetKind is what a packet tells.
type packetKind uint8

const (
	packetUnused    packetKind = iota
	packetPC                   // its top byte holds the exception level
	packetDataAddr             // its top byte is the pointer's tag
	packetLatency              // cycles
	packetEvents               // the bits above
	packetSource               // each design has its own codes
	packetContext              // CONTEXTIDR, where the kernel keeps the thread's id
	packetTimestamp            // the generic timer's count
	// A record has one of the classes of operation.
	packetOther
	packetMemory // the lowest bit is set for a store
	packetBranch
)

// packetKinds is indexed by header.
var packetKinds = [256]packetKind{
	0xb0: packetPC, 0xb2: packetDataAddr,
	0x98: packetLatency, // the total: from dispatch to completion
	0x42: packetEvents, 0x52: packetEvents, 0x62: packetEvents, 0x72: packetEvents,
	0x43: packetSource, 0x53: packetSource, 0x63: packetSource, 0x73: packetSource,
	0x64: packetContext, 0x65: packetContext, // of EL1 and EL2
	0x48: packetOther, 0x49: packetMemory, 0x4a: packetBranch,
	headerTimestamp: packetTimestamp,
}

// An operation is one record.
type operation struct {
	has      uint16                   // a bit for each packetKind
	payloads [packetBranch + 1]uint64 // by packetKind; 0 for those that it lacks
}

func (op *operation) carries(kind packetKind) bool { return op.has&(1<<kind) != 0 }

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
		header, payload, size := data[at], uint64(0), 0
		if header >= firstWithPayload && at+9 <= len(data) { // nearly all packets; this spares them a call
			length := payloadLength(header)
			payload, size = binary.LittleEndian.Uint64(data[at+1:])&payloadMask(length), 1+length
		} else {
			header, payload, size = readPacket(data[at:])
			if size == 0 {
				break
			}
		}
		kind := packetKinds[header]
		if kind == packetPC && op.carries(packetPC) { // the record was cut short, and the next begins here
			return at, damaged
		}
		op.has, op.payloads[kind] = op.has|1<<kind, payload
		at += size
		if header == headerEnd || header == headerTimestamp {
			if !op.carries(packetPC) || op.has&(1<<packetOther|1<<packetMemory|1<<packetBranch|1<<packetEvents) == 0 {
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
	if at < len(data) && data[at] != headerPadding {
		return at
	}
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		if word != 0 {
			return at + bits.TrailingZeros64(word)/8
		}
	}
	for at < len(data) && data[at] == headerPadding {
		at++
	}
	return at
}

func payloadLength(header byte) int { return 1 << (header >> 4 & 3) }

func payloadMask(length int) uint64 { return ^uint64(0) >> ((64 - 8*length) & 63) }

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
		if header == firstExtended && sized >= firstIndexed {
			header = sized
		}
	}
	if sized < firstWithPayload {
		return header, 0, size
	}
	length := payloadLength(sized)
	if len(data) < size+length {
		return 0, 0, 0
	}
	var word [8]byte
	copy(word[:], data[size:size+length])
	return header, binary.LittleEndian.Uint64(word[:]), size + length
}
