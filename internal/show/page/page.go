// Package page is the shell of hwprof's web pages: one file that needs no
// network, in light and dark, with tables that sort.
package page

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"strings"

	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/object/locate"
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

// WriteFile replaces the file at path in one step. A new file is private to
// its owner, like the profile that it shows.
func (p Page) WriteFile(path string) error {
	// It is easy to take --html for a switch, and follow it with the profile.
	if isBinary(path) {
		return fmt.Errorf("%s exists and is not text, so it is left alone; --html takes the name of the page to write, such as --html report.html", path)
	}
	var content bytes.Buffer
	if err := p.Write(&content); err != nil {
		return err
	}
	if err := outfile.Replace(path, content.Bytes()); err != nil {
		return fmt.Errorf("cannot write the page: %w; give --html a file in a folder that you can write to", err)
	}
	return nil
}

func isBinary(path string) bool {
	f, _, err := locate.View{}.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 512))
	return !strings.HasPrefix(http.DetectContentType(start), "text/")
}
