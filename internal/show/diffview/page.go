package diffview

import (
	_ "embed"
	"html/template"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/page"
)

var (
	//go:embed diff.html
	pageBody string
	//go:embed diff.css
	pageStyle string
)

// A table on the page has up to pageRows rows, and at least fewPageRows.
const pageRows, fewPageRows = 1000, 15

// Page returns the comparison as a web page.
func Page(c *diff.Comparison) (page.Page, error) {
	d := newDocument(c, format{limit: pageRows, atLeast: fewPageRows, published: true})
	var body strings.Builder
	err := template.Must(template.New("diff").Funcs(template.FuncMap{
		"safe":       text.Safe,
		"hundredths": func(share float64) float64 { return float64(int(1000*share)) / 10 },
	}).Parse(pageBody)).Execute(&body, d)
	return page.Page{
		Title: "diff", Subtitle: text.Safe(d.Sides[0].Files + " → " + d.Sides[1].Files),
		Body: template.HTML(body.String()), Style: template.CSS(pageStyle),
	}, err
}
