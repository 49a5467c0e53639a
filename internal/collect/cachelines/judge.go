package cachelines

import "github.com/hwprof/hwprof/internal/base/fields"

const (
	// leastSamples is the fewest contested samples of an offset from which anything is inferred.
	leastSamples = 8
	// leastHandovers is how often samples must pass between two offsets for them to be rivals.
	leastHandovers = 3
	// keptPerTaken is how many times more often bytes must stay with a thread than
	// change it, to be one task's own. They do change when a goroutine moves to another thread.
	keptPerTaken = 6
	// samplesPerWrite bounds how rare the writes to a line may be. Reads draw samples even when nothing writes.
	samplesPerWrite = 50
)

// judge says how a line is shared, or "" where it is not or the samples do not
// tell. For false sharing it gives each offset the one that it most contends with.
func (l *line) judge() (kind fields.Sharing, rivals [lineSize]int64) {
	var most [lineSize]uint64
	for i := range rivals {
		rivals[i] = fields.NoRival
	}
	if l.contested < leastSamples {
		return "", rivals
	}
	oppose := func(offset, rival uint8, handovers uint64) {
		if handovers > most[offset] || handovers == most[offset] && int64(rival) < rivals[offset] {
			most[offset], rivals[offset] = handovers, int64(rival)
		}
	}
	for pair, handovers := range l.handovers {
		if handovers >= leastHandovers && l.areRivals(&l.offsets[pair[0]], &l.offsets[pair[1]]) {
			oppose(pair[0], pair[1], handovers)
			oppose(pair[1], pair[0], handovers)
		}
	}
	var falsely, truly, writes uint64
	for i := range l.offsets {
		use := &l.offsets[i]
		writes += use.writes
		switch {
		case most[i] > 0:
			falsely += use.samples
		case use.changesHands() && (l.isWritten(use) || l.hitm):
			truly += use.samples
		}
	}
	switch {
	case falsely > truly:
		return fields.FalseSharing, rivals
	case truly < leastSamples || !l.hitm && !l.areEnough(writes):
		return "", rivals
	}
	for i := range rivals {
		rivals[i] = fields.NoRival
	}
	return fields.TrueSharing, rivals
}

// areRivals reports whether two offsets get in each other's way only because they lie in one line.
func (l *line) areRivals(a, b *offsetUse) bool {
	if a.bytes&b.bytes != 0 || min(a.samples, b.samples) < leastSamples {
		return false
	}
	if a.threads&b.threads == 0 {
		return l.areEnough(a.writes + b.writes)
	}
	// What lies beside bytes that threads write in turn may be guarded by them, as by a lock, and then belongs there.
	disturbs := func(writer, other *offsetUse) bool {
		return l.areEnough(writer.writes) && writer.isPrivate() && (other.isPrivate() || !l.isWritten(other))
	}
	return disturbs(a, b) || disturbs(b, a)
}

func (l *line) areEnough(writes uint64) bool {
	return writes >= 2 && writes*samplesPerWrite >= l.contested
}

func (l *line) isWritten(u *offsetUse) bool { return u.bytes&l.written != 0 }

func (u *offsetUse) isPrivate() bool { return u.kept >= keptPerTaken*max(u.taken, 1) }

func (u *offsetUse) changesHands() bool { return u.taken >= 2 && !u.isPrivate() }
