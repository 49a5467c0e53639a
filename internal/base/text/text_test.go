package text

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestFormats(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Count(uint64(1<<64 - 1)), "18,446,744,073,709,551,615"},
		{Count(-1234), "-1,234"},
		{Count(1234.6), "1,235"},
		{Plural(1, "sample"), "1 sample"},
		{Plural(2000, "sample"), "2,000 samples"},
		{Safe("naïve\x1b[2J\n\u202e"), `naïve\x1b[2J\n\u202e`},
		{SafeLines("a\tb\nc"), "a\\tb\nc"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestCommandSurvivesTheShell(t *testing.T) {
	words := []string{"L1_MISS:sa=2000", "", "a b", "it's", "$(id)", "*", "\x1b[0m'\\\n7", "\xff\x01"}
	out, err := exec.Command(testenv.Tool(t, "bash"), "-c", `printf '%s\0' `+Command(words...)).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("bash read %q (%v), want %q", out, err, want)
	}
}

func TestSafeJSON(t *testing.T) {
	const name = "é\u009b\u202e\x7f\U000e0041\\"
	encoded, err := json.Marshal(name)
	safe, decoded := SafeJSON(encoded), ""
	if err != nil || string(safe) != `"é\u009b\u202e\u007f\udb40\udc41\\"` || json.Unmarshal(safe, &decoded) != nil || decoded != name {
		t.Errorf("%s reads as %q, %v", safe, decoded, err)
	}
}
