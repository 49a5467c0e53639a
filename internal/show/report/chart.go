package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
)

const (
	// chartSeries is how many series have a colour of their own. The rest are "other".
	chartSeries = 6
	maxBars     = 150
	maxTicks    = 12
)

// A chart is a row of stacked bars.
type chart struct {
	Title, Top string
	Legend     []string
	Bars       []chartBar
}

type chartBar struct {
	Tick, Tip string
	Heights   []float64 // for each series, in percent of the tallest bar

	values map[string]float64 // by series
}

// newChart stacks the bars' values. order sorts the series that get a colour.
func newChart(title, unit string, bars []chartBar, order func(a, b string) int) chart {
	sums := map[string]float64{}
	var top float64
	for _, b := range bars {
		var sum float64
		for series, value := range b.values {
			sums[series] += value
			sum += value
		}
		top = max(top, sum)
	}
	series := slices.SortedFunc(maps.Keys(sums), func(a, b string) int { return cmp.Or(cmp.Compare(sums[b], sums[a]), strings.Compare(a, b)) })
	series = series[:min(len(series), chartSeries)]
	if order != nil {
		slices.SortFunc(series, order)
	}
	c := chart{Title: title, Top: text.Brief(top, unit, math.Round), Bars: bars}
	for _, name := range series {
		c.Legend = append(c.Legend, clip(name, 60))
	}
	if len(sums) > len(series) {
		c.Legend = append(c.Legend, "other")
	}
	tickEvery := int(roundUp(int64(len(bars)+maxTicks-1) / maxTicks))
	for i := range bars {
		b := &bars[i]
		b.Heights = make([]float64, len(c.Legend))
		for name, value := range b.values {
			n := slices.Index(series, name)
			if n < 0 {
				n = len(series)
			}
			b.Heights[n] += 100 * ratio(value, top)
		}
		if i%tickEvery != 0 {
			b.Tick = ""
		}
	}
	return c
}

// roundUp returns the first of 1, 2, 5, 10, 20… that is n or more.
func roundUp(n int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, digit := range []int64{1, 2, 5} {
			if digit*power >= n {
				return digit * power
			}
		}
	}
}

// functionBar splits some samples of one event by function.
func (r *Report) functionBar(event int, samples []*pprof.Sample, tick, about string) chartBar {
	b := chartBar{Tick: tick, values: map[string]float64{}}
	var sum stats.Estimate
	for _, row := range r.view.Sum(samples, r.events[event:event+1], tally.ByFunction, false) {
		b.values[row.ShortName] += row.Own[0].Value
		sum.Add(row.Own[0].Value, row.Own[0].Samples)
	}
	b.Tip = about + "\n" + describe(&r.events[event], sum).estimate + " " + r.events[event].Name
	return b
}

// timeline splits the samples into at most maxBars spans of whole steps.
func (r *Report) timeline() (spans []Window, samples [][]*pprof.Sample) {
	length, _ := timelineStep(r.profile)
	step := length.Milliseconds()
	if step == 0 {
		return nil, nil
	}
	bySlot := groupBy(r.samples, func(s *pprof.Sample) (int64, bool) {
		at, ok := pprofio.NumLabel(s, schema.LabelTime)
		return at / step, ok && at >= 0 && at < openEnd.Milliseconds()
	})
	slots := slices.Sorted(maps.Keys(bySlot))
	if len(slots) == 0 {
		return nil, nil
	}
	first, last := slots[0], slots[len(slots)-1]
	perBar := roundUp((last-first)/(maxBars-1) + 1)
	first -= first % perBar
	samples = make([][]*pprof.Sample, (last-first)/perBar+1)
	for _, slot := range slots {
		samples[(slot-first)/perBar] = append(samples[(slot-first)/perBar], bySlot[slot]...)
	}
	for i := range int64(len(samples)) {
		from := time.Duration((first+i*perBar)*step) * time.Millisecond
		spans = append(spans, Window{from, from + time.Duration(perBar*step)*time.Millisecond})
	}
	return spans, samples
}

func (r *Report) timelineChart(event int, spans []Window, samples [][]*pprof.Sample) chart {
	bars := make([]chartBar, len(spans))
	for i, span := range spans {
		bars[i] = r.functionBar(event, samples[i], span.From.String(), "--time "+span.String())
	}
	e := &r.events[event]
	return newChart(fmt.Sprintf("%s in each %s", e.Name, spans[0].To-spans[0].From), e.Unit, bars, nil)
}

func (r *Report) rankChart(event int, groups map[int64][]*pprof.Sample) chart {
	var bars []chartBar
	for _, rank := range slices.Sorted(maps.Keys(groups)) {
		bars = append(bars, r.functionBar(event, groups[rank], fmt.Sprint(rank), fmt.Sprint("rank ", rank)))
	}
	return newChart(r.events[event].Name+" of each rank", r.events[event].Unit, bars, nil)
}

// latencyChart is a histogram in powers of two, with the quickest parts lowest.
// ok is false where loads were not timed.
func (r *Report) latencyChart(b breakdown) (c chart, ok bool) {
	e := &r.events[b.event]
	var bars [64]chartBar
	first, last := len(bars), -1
	means := map[string]float64{}
	for _, part := range b.parts {
		means[part.name] = part.meanLatency()
		for _, s := range part.samples {
			var count stats.Estimate
			e.AddTo(&count, s)
			latency, _ := pprofio.NumLabel(s, schema.LabelLatency)
			if latency <= 0 || count.Value <= 0 {
				continue
			}
			n := bits.Len64(uint64(latency)) - 1
			if bars[n].values == nil {
				bars[n].values = map[string]float64{}
			}
			bars[n].values[part.name] += count.Value
			first, last = min(first, n), max(last, n)
		}
	}
	if last < 0 {
		return chart{}, false
	}
	for n := first; n <= last; n++ {
		var sum float64
		for _, value := range bars[n].values {
			sum += value
		}
		bars[n].Tick = text.Count(uint64(1)<<n) + "–" + text.Count(uint64(2)<<n-1)
		bars[n].Tip = fmt.Sprintf("%s cycles\n%s of %s", bars[n].Tick, text.Percent(ratio(sum, r.total(b.event))), e.Name)
	}
	quicker := func(x, y string) int { return cmp.Or(cmp.Compare(means[x], means[y]), strings.Compare(x, y)) }
	return newChart("Loads by latency in cycles", e.Unit, bars[first:last+1], quicker), true
}
