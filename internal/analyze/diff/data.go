package diff

import (
	"math"
	"slices"

	"github.com/hwprof/hwprof/profile"
)

// Data is a comparison as JSON. docs/diff.md describes the fields.
type Data struct {
	Base     sideData          `json:"base"`
	New      sideData          `json:"new"`
	Totals   []totalData       `json:"totals"`
	Gates    []gateData        `json:"gates"`
	Findings []profile.Finding `json:"findings"`
	Rows     []rowData         `json:"rows"`
}

type sideData struct {
	Files []string `json:"files"`
	Runs  int      `json:"runs"`
}

type changeData struct {
	Base   float64  `json:"base"`
	New    float64  `json:"new"`
	Change *float64 `json:"change"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
}

// A sumData is a change in a total. Significant is nil where no test applies.
type sumData struct {
	changeData
	Significant *bool `json:"significant"`
}

type totalData struct {
	Event string `json:"event"`
	Unit  string `json:"unit"`
	Exact bool   `json:"exact"`
	sumData
	Focus *sumData `json:"focus,omitempty"`
}

type gateData struct {
	Gate      string  `json:"gate"`
	Event     string  `json:"event"`
	Threshold float64 `json:"threshold"`
	// Failed is nil where the gate was refused.
	Failed  *bool  `json:"failed"`
	Refused string `json:"refused,omitempty"`
	changeData
}

type rowData struct {
	Event    string `json:"event"`
	Function string `json:"function"`
	File     string `json:"file"`
	Line     *int64 `json:"line"`
	BaseLine *int64 `json:"base_line"`
	In       string `json:"in,omitempty"`
	*Field
	changeData
	Significant bool    `json:"significant"`
	BaseSamples *uint64 `json:"base_samples"`
	NewSamples  *uint64 `json:"new_samples"`
}

// Data returns all rows, unless the options limit them.
func (c *Comparison) Data() Data {
	base, next := c.sides[0], c.sides[1]
	d := Data{
		Base: sideData{base.paths, len(base.repeats)}, New: sideData{next.paths, len(next.repeats)},
		Gates: []gateData{}, Findings: append([]profile.Finding{}, c.Findings...), Rows: []rowData{},
	}
	for _, e := range c.shown {
		total := totalData{Event: e.name, Unit: e.unit, Exact: e.exact(), sumData: e.total.sumData()}
		if e.focus != nil {
			total.Focus = new(e.focus.sumData())
		}
		d.Totals = append(d.Totals, total)
	}
	for _, v := range c.Verdicts {
		gate := gateData{Gate: v.text, Event: v.Event, Threshold: v.Threshold, Refused: v.Refusal, changeData: v.Change.data()}
		if v.Refusal == "" {
			gate.Failed = &v.Failed
		}
		d.Gates = append(d.Gates, gate)
	}
	finest := c.Tables[len(c.Tables)-1]
	rows := finest.rows
	if c.Options.Limit > 0 {
		rows = finest.leading(c.Options.Limit, c.Options.Limit)
	}
	d.Rows = slices.Grow(d.Rows, len(rows))
	for _, r := range rows {
		out := rowData{
			Event: r.event.name, Function: r.place.Name, File: r.place.File,
			Line: unlessZero(r.place.Line), BaseLine: unlessZero(r.place.BaseLine), In: r.callee,
			changeData: r.marked(r.significant).data(), Significant: r.significant,
		}
		if r.field != nil {
			out.Function, out.Field = "", r.field
		}
		if r.noise == poissonNoise {
			out.BaseSamples, out.NewSamples = &r.base.sum.Samples, &r.next.sum.Samples
		}
		d.Rows = append(d.Rows, out)
	}
	return d
}

func (c change) sumData() sumData {
	d := sumData{changeData: c.ofTotal().data()}
	if c.known() && !c.twoCounts() {
		d.Significant = new(c.beyondNoise(intervalTail))
	}
	return d
}

func (c Change) data() changeData {
	return changeData{Base: c.Base, New: c.New, Change: finite(c.Relative), Low: finite(c.Low), High: finite(c.High)}
}

func finite(x float64) *float64 {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return nil
	}
	return new(math.Round(x*1e9) / 1e9)
}

func unlessZero(line int64) *int64 {
	if line == 0 {
		return nil
	}
	return &line
}
