package text

import (
	"strings"
	"testing"
)

func TestListsReadAsProse(t *testing.T) {
	words := strings.Fields("a b c d e f g")
	for _, c := range []struct{ got, want string }{
		{And(nil), ""},
		{And(words[:1]), "a"},
		{And(words[:2]), "a and b"},
		{And(words), "a, b, c, d, e, f and g"},
		{List(words[:6]), "a, b, c, d, e and f"},
		{List(words), "a, b, c, d, e and 2 more"},
		{FirstFew(words[:3]), "a, b, c"},
		{FirstFew(words), "a, b, c and 4 more"},
		{AndMore(words[:2], 1502), "a, b and 1,500 more"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
