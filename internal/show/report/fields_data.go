package report

import (
	"cmp"

	"github.com/hwprof/hwprof/internal/analyze/fieldcost"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/stats"
)

// FieldData is the JSON of a report on data. docs/data.md describes the fields.
type FieldData struct {
	Data
	// Rows takes the place of the rows of code.
	Rows    []FieldRow   `json:"rows"`
	Unnamed []UnnamedRow `json:"unnamed"`
	Layouts []LayoutData `json:"layouts,omitzero"`
}

// CostData holds each event's figures for some data.
type CostData struct {
	Values map[string]*Value `json:"values"`
	Reads  map[string]*Value `json:"reads"`
	Writes map[string]*Value `json:"writes"`
}

// A FieldRow is one field, type or variable.
type FieldRow struct {
	Type   string `json:"type,omitempty"`
	Field  string `json:"field,omitempty"`
	Data   string `json:"data,omitempty"`
	Offset *int64 `json:"offset,omitempty"`
	Size   *int64 `json:"size,omitempty"`
	CostData
}

// An UnnamedRow is what has no name for one reason.
type UnnamedRow struct {
	Reason fields.Reason `json:"reason"`
	CostData
}

// LayoutData is one struct that --layout draws.
type LayoutData struct {
	Type     string          `json:"type"`
	Language fields.Language `json:"language,omitempty"`
	Size     int64           `json:"size"`
	Align    int64           `json:"align"`
	Array    bool            `json:"array"`
	LineSize int64           `json:"line_size"`
	CostData
	Fields  []MemberData       `json:"fields"`
	Holes   []HoleData         `json:"holes"`
	Remarks []fieldcost.Remark `json:"remarks"`
}

// MemberData is a field of a layout. Its figures include those of the fields nested in it.
type MemberData struct {
	Field    string `json:"field"`
	Declared string `json:"declared,omitempty"`
	Offset   int64  `json:"offset"`
	Size     int64  `json:"size"`
	Bits     int64  `json:"bits,omitempty"`
	Depth    int    `json:"depth"`
	CostData
}

// HoleData is padding.
type HoleData struct {
	Offset int64 `json:"offset"`
	Size   int64 `json:"size"`
}

func isPositive(part stats.Estimate) bool { return part.Value > 0 }

// FieldData returns a report on data for scripts. It has all rows unless a limit was set.
func (r *Report) FieldData() FieldData {
	d := FieldData{Data: r.Data(), Rows: []FieldRow{}, Unnamed: []UnnamedRow{}}
	by := cmp.Or(r.fields.by, fieldcost.ByField)
	named, unnamed := r.fieldRows(by)
	for _, row := range named[:r.limit(len(named), len(named))] {
		out := FieldRow{Type: row.Type, CostData: r.costData(row.Cost)}
		switch by {
		case fieldcost.ByField:
			out.Field = row.Name
		case fieldcost.ByType:
			out.Type = row.Name
		default:
			out.Data = row.Name
		}
		if row.Placed {
			out.Size = &row.Size
		}
		if row.Placed && by == fieldcost.ByField {
			out.Offset = &row.Offset
		}
		d.Rows = append(d.Rows, out)
	}
	for _, row := range unnamed {
		d.Unnamed = append(d.Unnamed, UnnamedRow{row.Unnamed, r.costData(row.Cost)})
	}
	if r.opts.Layout != nil {
		d.Layouts = []LayoutData{}
	}
	for _, t := range r.fields.structs {
		d.Layouts = append(d.Layouts, r.layoutData(&t))
	}
	return d
}

func (r *Report) costData(c fieldcost.Cost) CostData {
	return CostData{r.values(c.All), r.values(c.Reads), r.values(c.Writes)}
}

func (r *Report) layoutData(t *fieldcost.Struct) LayoutData {
	adviser := r.adviser(0)
	d := LayoutData{
		Type: t.Name, Language: t.Language, Size: t.Size, Align: t.Align, Array: t.Array, LineSize: adviser.Line, CostData: r.costData(t.Cost),
		Fields: []MemberData{}, Holes: []HoleData{}, Remarks: append([]fieldcost.Remark{}, adviser.Remarks(t)...),
	}
	for _, m := range t.Members {
		switch m.Gap {
		case "":
			d.Fields = append(d.Fields, MemberData{t.Name + "." + m.Path, m.Type, m.Offset, m.Size, m.Bits, m.Depth, r.costData(m.Cost)})
		case fieldcost.Hole:
			d.Holes = append(d.Holes, HoleData{m.Offset, m.Size})
		}
	}
	return d
}
