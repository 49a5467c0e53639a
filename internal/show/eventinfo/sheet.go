package eventinfo

import (
	"bufio"
	"fmt"
	"io"

	"github.com/hwprof/hwprof/internal/show/table"
)

// A sheet writes headings, and below each a table of labelled values.
type sheet struct {
	out  *bufio.Writer
	rows table.Table
}

func newSheet(w io.Writer) *sheet { return &sheet{bufio.NewWriter(w), textColumns(2)} }

func textColumns(n int) table.Table {
	t := table.Table{Columns: make([]table.Column, n)}
	for i := range t.Columns {
		t.Columns[i].Left = true
	}
	return t
}

// printf ends the table above it, and writes text.
func (s *sheet) printf(format string, args ...any) {
	s.endTable()
	fmt.Fprintf(s.out, format, args...)
}

// row adds one labelled line, unless it has no value.
func (s *sheet) row(label, value string) {
	if value != "" {
		s.rows.Add(label, value)
	}
}

func (s *sheet) endTable() {
	s.rows.Write(s.out)
	s.rows = textColumns(2)
}

func (s *sheet) flush() error {
	s.endTable()
	return s.out.Flush()
}
