package table

import (
	"slices"
	"strings"
	"testing"
)

func TestWideTablesFoldTheirTitles(t *testing.T) {
	g := Table{Columns: slices.Repeat([]Column{{Title: "LLC_STORE_MISS"}}, 6)}
	g.Columns[0].Title = "LOADS"
	g.Add("1", "2", "3", "4", "5", "6")
	var out strings.Builder
	g.Write(&out)
	want := strings.Join([]string{
		"           LLC_    LLC_    LLC_    LLC_    LLC_",
		"         STORE_  STORE_  STORE_  STORE_  STORE_",
		"  LOADS    MISS    MISS    MISS    MISS    MISS",
		"      1       2       3       4       5       6\n",
	}, "\n")
	if out.String() != want {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
}

func TestBar(t *testing.T) {
	if got := Bar(0.5625, 4); got != "██▎" {
		t.Errorf("got %q", got)
	}
}
