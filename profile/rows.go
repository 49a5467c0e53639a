package profile

// A tag is a sample's event and labels. Unused labels are 0.
type tag struct {
	event, attr, thread int32
	cpu                 int32
	source, data        int32 // indexes into words
	period, latency     uint64
	step                uint64 // of the timeline
}

type threadLabels struct {
	process, thread string
	pid, tid        int32
}

// A row sums the samples of one stack and tag.
type row struct {
	stack, tag      int32
	samples, period uint64
	cycles          uint64 // Σ latency × period
}

func (r *row) add(period, latency uint64) {
	r.samples++
	r.period += period
	r.cycles += latency * period
}

// A rowTable holds the rows in order of arrival.
type rowTable struct {
	rows    []row
	indexes map[uint64]int32 // by stack<<32 | tag
	tags    numbering[tag]
	lastTag []int32 // by event; successive samples mostly share one
	threads numbering[threadLabels]
	words   numbering[string]
}

func newRowTable(events int) rowTable {
	t := rowTable{indexes: map[uint64]int32{}, lastTag: make([]int32, events)}
	t.words.index("")
	return t
}

// equal is == without its call, which stalls on a tag that was just written.
func (g *tag) equal(o *tag) bool {
	return g.event == o.event && g.attr == o.attr && g.thread == o.thread && g.cpu == o.cpu &&
		g.source == o.source && g.data == o.data && g.period == o.period && g.latency == o.latency && g.step == o.step
}

func (t *rowTable) tagOf(g *tag) int32 {
	id := t.lastTag[g.event]
	if len(t.tags.values) == 0 || !g.equal(&t.tags.values[id]) {
		id = t.tags.index(*g)
		t.lastTag[g.event] = id
	}
	return id
}

// find returns the index of a row, which it adds if need be.
func (t *rowTable) find(stack, tag int32) int32 {
	key := uint64(stack)<<32 | uint64(tag)
	i, ok := t.indexes[key]
	if !ok {
		i = int32(len(t.rows))
		t.rows, t.indexes[key] = append(t.rows, row{stack: stack, tag: tag}), i
	}
	return i
}
