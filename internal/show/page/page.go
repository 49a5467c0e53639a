// Package page is the shell of hwprof's web pages: one file that needs no
// network, in light and dark, with tables that sort.
package page

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"

	"github.com/hwprof/hwprof/internal/base/outfile"
)

var (
	//go:embed page.html
	shell string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// A Page is what goes inside the shell.
//
// The shell styles section, table and .finding.error, .warning and .note, and
// has the classes num (a figure), code, dim, good, bad and scroll (a box around
// a wide table). A table of class sortable sorts by any column with a title:
// by its cells' data-value if they have one, and else by their text.
type Page struct {
	Title, Subtitle string
	Body            template.HTML
	// Style and Script follow the shell's own. No other script can run.
	Style  template.CSS
	Script template.JS
}

// Write writes the page.
func (p Page) Write(w io.Writer) error {
	p.Style = template.CSS(style) + p.Style
	p.Script = template.JS(script) + p.Script
	sum := sha256.Sum256([]byte(p.Script))
	return template.Must(template.New("page").Parse(shell)).Execute(w, struct {
		Page
		ScriptHash string
	}{p, base64.StdEncoding.EncodeToString(sum[:])})
}

// Save writes the page to a file.
func (p Page) Save(ctx context.Context, to outfile.Target) error {
	var content bytes.Buffer
	if err := p.Write(&content); err != nil {
		return err
	}
	return to.Save(ctx, content.Bytes())
}
