package diffview

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/internal/base/text"
)

// WriteMarkdown writes the comparison for a pull request or a CI summary.
func WriteMarkdown(w io.Writer, c *diff.Comparison) error {
	d, out := newDocument(c, format{limit: usualRows, published: true}), bufio.NewWriter(w)
	fmt.Fprint(out, "## hwprof diff\n\n")
	for _, s := range d.Sides {
		fmt.Fprintf(out, "- %s: %s%s\n", s.Title, codeSpan(s.Files), prose(inBrackets(s.About)))
	}
	for _, g := range d.Gates {
		fmt.Fprintf(out, "\n**%s**: %s\n", g.Outcome, prose(g.Sentence))
	}
	for _, s := range d.Sections {
		fmt.Fprintf(out, "\n### %s\n", prose(s.heading()))
		s.writeMarkdown(out)
	}
	for _, f := range d.Findings {
		fmt.Fprintf(out, "\n> **%s** (%s): %s\n", f.Severity, f.Rule, prose(f.Message))
	}
	return out.Flush()
}

func (s section) writeMarkdown(w io.Writer) {
	if len(s.Entries) == 0 {
		return
	}
	rows := s.cells()
	fmt.Fprintf(w, "\n| %s |\n", strings.Join(rows[0], " | "))
	fmt.Fprintf(w, "|%s%s\n", strings.Repeat("--:|", figureColumns), strings.Repeat("---|", len(rows[0])-figureColumns))
	for n, row := range rows[1:] {
		for i, cell := range row {
			title := rows[0][i]
			switch {
			case title == "change" && s.Entries[n].Significant:
				row[i] = "**" + cell + "**"
			case i >= figureColumns && title != "" && cell != "":
				row[i] = pipes.Replace(codeSpan(cell))
			}
		}
		fmt.Fprintf(w, "| %s |\n", strings.Join(row, " | "))
	}
}

var (
	backticks = regexp.MustCompile("`+")
	markup    = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~$#@!]")
	// Renderers disagree on whether a cell ends at \\|, so no backslash of a name stays before a pipe.
	pipes = strings.NewReplacer(`\|`, `\x5c\|`, "|", `\|`)
)

// codeSpan fences a name with more backticks than it holds in a row.
func codeSpan(name string) string {
	fence := "`"
	for _, run := range backticks.FindAllString(name, -1) {
		fence = max(fence, run+"`")
	}
	if fence != "`" {
		name = " " + name + " "
	}
	return fence + text.Safe(name) + fence
}

func prose(s string) string { return markup.ReplaceAllString(text.Safe(s), `\$0`) }
