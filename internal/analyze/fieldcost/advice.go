package fieldcost

import (
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
)

const (
	// leastSamples is how many a type needs before its fields are called hot or cold.
	leastSamples = 100
	// leastShare is the part of an event below which a better layout could gain too little.
	leastShare = 0.02
	// A field is hot from hotShare of its type's cost. Advice needs the hot fields together to have mostShare,
	// beyond sampling error.
	hotShare, mostShare = 0.05, 0.75
	// leastGain is the factor by which splitting a struct must cut the cache lines fetched, for us to advise it.
	leastGain = 3
)

// A Remark is one thing that follows from a struct's figures.
type Remark struct {
	Kind    RemarkKind `json:"kind"`
	Message string     `json:"message"`
}

// A RemarkKind names a remark for scripts.
type RemarkKind string

// The kinds. Only Split, Gather and Holes propose a change.
const (
	FewSamples RemarkKind = "few-samples"
	SmallShare RemarkKind = "small-share"
	Even       RemarkKind = "even"
	HotBytes   RemarkKind = "hot-bytes"
	Split      RemarkKind = "split"
	Gather     RemarkKind = "gather"
	Contended  RemarkKind = "contended"
	Caveats    RemarkKind = "caveats"
	Holes      RemarkKind = "holes"
)

// An Adviser judges structs by one event.
type Adviser struct {
	// Events are those that the structs were summed with, and Event indexes them.
	Events []tally.Event
	Event  int
	// Total is what shares of the event are taken of.
	Total float64
	Line  int64
	// Threaded is set unless the program is known to have had one thread.
	Threaded bool
}

var (
	missEvent = regexp.MustCompile(`(?i)^(LOAD_LATENCY|cache-misses|(L1|L2|L3|LLC)_MISS|(L1-dcache|LLC)-\w+-misses|MEM_LOAD\w*\.(L[123]|LLC)_MISS)`)
	timeEvent = regexp.MustCompile(`(?i)^(cpu-clock|task-clock|(cpu-|ref-)?cycles|CPU_CLK_UNHALTED)`)
)

// CountsMisses reports whether an event is one of data that was not in a cache.
func CountsMisses(e *tally.Event) bool { return missEvent.MatchString(e.Name) }

// Remarks says what follows from a struct's figures.
func (a Adviser) Remarks(t *Struct) []Remark {
	if t.IsLibrary() {
		return a.onCost(t)
	}
	return append(a.onCost(t), onHoles(t)...)
}

func remark(kind RemarkKind, format string, args ...any) []Remark {
	return []Remark{{kind, fmt.Sprintf(format, args...)}}
}

func (a Adviser) onCost(t *Struct) []Remark {
	e, cost := &a.Events[a.Event], t.All[a.Event]
	_, most := e.Bounds(cost)
	switch {
	case cost.Value <= 0, e.Kind == tally.Plain, len(t.Fields) == 0:
		return nil
	case most < leastShare*a.Total:
		return remark(SmallShare, "It has under %s of %s, so its layout matters little.", text.PercentInProse(leastShare), e.Name)
	case a.evidence(cost) < leastSamples && e.Kind.Whole():
		return remark(FewSamples, "With fewer than %d events, no field is called hot.", leastSamples)
	case a.evidence(cost) < leastSamples:
		return remark(FewSamples, "With fewer than %d samples, it is not known which fields are hot. Record a longer run.", leastSamples)
	}
	hot, share, sure := a.hotMembers(t)
	spanning := t.Spanning.All[a.Event].Value / cost.Value
	if !sure && spanning > 0.5 {
		where := "in a union"
		if t.Language == fields.Go {
			where = "in checks for nil, which wait for the object's first cache line"
		}
		return remark(Even, "%s of its %s is on no single field: %s, or on several at once, as in a copy.", text.PercentInProse(spanning), e.Name, where)
	}
	if !sure {
		return remark(Even, "No few fields are sure to hold most of its cost.")
	}
	_, hotBytes := spansOf(hot)
	if t.isOpenEnded() || hotBytes == 0 || hotBytes > t.Size {
		return remark(HotBytes, "%s of its %s is on %s.", text.PercentInProse(share), e.Name, listOf(hot))
	}
	remarks := remark(HotBytes, "%s of its %s is on %s: %s.", text.PercentInProse(share), e.Name, listOf(hot), t.partOf(hotBytes))
	if !CountsMisses(e) && !timeEvent.MatchString(e.Name) {
		return remarks // a page fault or a watchpoint says nothing of cache lines
	}
	// Packing what threads write would make them share lines, and undo any padding that keeps them apart.
	written := slices.DeleteFunc(slices.Clone(hot), func(m Member) bool { return !a.isOftenWritten(m) })
	if a.Threaded && len(written) > 0 {
		return append(remarks, remark(Contended, "Much of the cost of %s is in writes. If several threads make them, it may be that of a shared line: see hwprof report --sharing.", listOf(written))...)
	}
	if t.IsLibrary() || t.isPadded(a.Line) && a.Threaded {
		return remarks
	}
	used, counted := a.usedMembers(t, hot)
	advice := slices.Concat(a.onSplit(t, used, counted), a.onGather(t, hot, used))
	if len(advice) == 0 {
		return remarks
	}
	return slices.Concat(remarks, advice, remark(Caveats, "%s", a.caveats(hot, counted)))
}

// caveats names what the figures cannot show.
func (a Adviser) caveats(hot []Member, counted bool) string {
	var sentences []string
	if !CountsMisses(&a.Events[a.Event]) {
		sentences = append(sentences, "That saves time only if the data is now missing from the cache.")
	}
	if counted {
		sentences = append(sentences, "What is used through a pointer to a member, as by strlen, is not counted here.")
	} else {
		sentences = append(sentences, "A field without a cost may still be used, since it is cheap once its line has been fetched; record --simulate counts its accesses.")
	}
	isWritten := func(m Member) bool {
		return slices.ContainsFunc(m.Writes, func(part stats.Estimate) bool { return part.Value > 0 })
	}
	if a.Threaded && slices.ContainsFunc(hot, isWritten) {
		sentences = append(sentences, "Keep apart what different threads write.")
	}
	return strings.Join(sentences, " ")
}

// evidence is the number of samples behind a figure, or of events where all were seen.
func (a Adviser) evidence(part stats.Estimate) float64 {
	if a.Events[a.Event].Kind.Whole() {
		return part.Value
	}
	return float64(part.Samples)
}

// hotMembers returns the type's parts that hold much of its cost, their
// share of it, and whether that share is surely most of it.
func (a Adviser) hotMembers(t *Struct) (hot []Member, share float64, sure bool) {
	all := t.All[a.Event]
	var held stats.Estimate
	for _, m := range t.parts() {
		part := m.All[a.Event]
		if part.Value >= hotShare*all.Value && a.evidence(part) >= stats.FewSamples {
			hot = append(hot, m)
			held.Value, held.Variance = held.Value+part.Value, held.Variance+part.Variance
		}
	}
	e, rest := &a.Events[a.Event], stats.Estimate{Value: all.Value - held.Value, Variance: all.Variance - held.Variance}
	least, mostOfRest := held.Value, rest.Value
	if e.Kind == tally.Sampled {
		least, _ = held.Bounds(e.Weight)
		_, mostOfRest = rest.Bounds(e.Weight)
	}
	return hot, held.Value / all.Value, least >= mostShare*(least+mostOfRest)
}

func (a Adviser) isOftenWritten(m Member) bool {
	return m.Writes[a.Event].Value >= m.All[a.Event].Value/4
}

// usedMembers adds to the hot members those that are accessed at least a tenth as
// often as one of them. That is known only where every load and store was counted.
func (a Adviser) usedMembers(t *Struct, hot []Member) (used []Member, counted bool) {
	loads, stores := tally.Index(a.Events, "LOADS"+schema.SimulatedSuffix), tally.Index(a.Events, "STORES"+schema.SimulatedSuffix)
	if loads < 0 || stores < 0 {
		return hot, false
	}
	// To copy a long field once takes an access for each of its words, and to index it takes only one.
	accesses := func(c Cost, size int64) float64 {
		words := float64(max(size/8, 1))
		busiest := max(busiestInstruction(c, &a.Events[loads]), busiestInstruction(c, &a.Events[stores]))
		return max(busiest, (c.All[loads].Value+c.All[stores].Value)/words)
	}
	often := math.Inf(1)
	for _, m := range hot {
		often = min(often, accesses(m.Cost, m.Size)/10)
	}
	copied := accesses(t.Spanning, t.Size) >= often
	if copied {
		return slices.DeleteFunc(slices.Clone(t.Members), func(m Member) bool { return !m.IsOwn() }), true
	}
	return slices.DeleteFunc(t.parts(), func(m Member) bool { return accesses(m.Cost, m.Size) < often }), true
}

// busiestInstruction returns the most of an event that one instruction has in a cost.
func busiestInstruction(c Cost, e *tally.Event) (most float64) {
	sums := map[*pprof.Location]stats.Estimate{}
	for _, s := range c.Samples {
		if len(s.Location) > 0 {
			sum := sums[s.Location[0]]
			e.AddTo(&sum, s)
			sums[s.Location[0]], most = sum, max(most, sum.Value)
		}
	}
	return most
}

// onSplit is for an array of which little is used.
func (a Adviser) onSplit(t *Struct, used []Member, counted bool) []Remark {
	spans, bytes := spansOf(used)
	if !t.Array || bytes == 0 || bytes*leastGain > t.Size {
		return nil
	}
	// After as many objects as a line has bytes, they start at the same places again.
	lines, _ := t.linesUnder(spans, a.Line, a.Line)
	perLine := (bytes*a.Line + lines - 1) / lines
	gain := a.Line / perLine
	if gain < leastGain {
		return nil
	}
	premise := fmt.Sprintf("If nothing else is needed, about %d bytes of each %d-byte cache line that is fetched are used.", perLine, a.Line)
	if counted {
		premise = fmt.Sprintf("%s are used: no other field is touched a tenth as often as %s. That is about %d bytes of each %d-byte cache line that is fetched.",
			t.partOf(bytes), listOf(used), perLine, a.Line)
	}
	return remark(Split, "%s With %s in an array apart from the rest, a walk in order would fetch about %d times fewer lines.", premise, listOf(used), gain)
}

// onGather is for hot fields that lie on more lines than they need, wherever the object starts.
func (a Adviser) onGather(t *Struct, hot, used []Member) []Remark {
	spans, _ := spansOf(hot)
	// A member's size is a multiple of its alignment, so by falling alignment they leave no hole.
	_, bytes := spansOf(used)
	least, most := t.linesUnder(spans, 1, a.Line)
	if len(hot) < 2 || bytes == 0 || bytes > a.Line || least < 2 {
		return nil
	}
	now := inWords(least) + " cache lines"
	if most > least {
		now = fmt.Sprintf("%s to %s cache lines, by where an object starts,", inWords(least), inWords(most))
	}
	message := fmt.Sprintf("The %s hot fields lie on %s and would fit in one", inWords(int64(len(hot))), now)
	if len(used) > len(hot) {
		message += ", with the others that are often used"
	}
	needed := int64(1) << bits.Len64(uint64(bytes-1))
	if needed > t.Align {
		message += fmt.Sprintf(", if they came first and objects were aligned to %d bytes", needed)
	}
	return remark(Gather, "%s. That helps code which uses them together.", message)
}

// onHoles is for a type that another order would shrink.
func onHoles(t *Struct) []Remark {
	// Rust orders members itself, and a larger alignment was asked for, with its padding.
	if t.Language == fields.Rust || t.Align < 1 || t.Align > 8 || t.isOpenEnded() {
		return nil
	}
	var holes, bytes int64
	for _, m := range t.Members {
		switch {
		case m.Gap == Hole:
			holes += m.Size
		case m.Gap == Undescribed, m.IsOwn() && (m.Bits > 0 || m.Size == 0):
			return nil
		case m.IsOwn():
			bytes += m.Size
		}
	}
	overlap, packed := holes+bytes != t.Size, roundUp(bytes, t.Align)
	if overlap || packed >= t.Size {
		return nil
	}
	members := "its members"
	if t.Language == fields.CPP {
		members += ", with those of any base class,"
	}
	return remark(Holes, "Holes take %d of its %d bytes. In the order of falling alignment %s would take %d.", holes, t.Size, members, packed)
}

var paddingName = regexp.MustCompile(`(?i)^_*((cache_?(line)?_?)?pad(ding)?_?\d*_?)?$`)

// isPadded reports whether its author seems to have spread the type over cache lines on purpose.
func (t *Struct) isPadded(line int64) bool {
	return t.Align >= line || slices.ContainsFunc(t.Members, func(m Member) bool {
		return m.Gap == Undescribed || m.IsOwn() && m.Size > 8 && paddingName.MatchString(m.Path)
	})
}

// isOpenEnded reports whether the type ends in an array that objects may be allocated more of.
func (t *Struct) isOpenEnded() bool {
	for _, m := range slices.Backward(t.Members) {
		if m.IsOwn() {
			return t.Language != fields.Go && t.Language != fields.Rust && (m.Count == 1 || m.Size == 0)
		}
	}
	return false
}

func (t *Struct) partOf(bytes int64) string {
	if t.Array {
		return fmt.Sprintf("%s of each %s bytes", text.Count(bytes), text.Count(t.Size))
	}
	return fmt.Sprintf("%s of its %s bytes", text.Count(bytes), text.Count(t.Size))
}

func listOf(members []Member) string {
	var names []string
	for _, m := range members {
		names = append(names, m.Path)
	}
	return text.And(names)
}

func inWords(n int64) string {
	words := []string{"no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"}
	if n < int64(len(words)) {
		return words[n]
	}
	return strconv.FormatInt(n, 10)
}
