package merge

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/profile"
)

func TestFilesOfDifferentBlame(t *testing.T) {
	stalled, sampled, exact := profile.BlameStalled, profile.BlameSampled, profile.BlameExact
	for _, c := range []struct {
		blames          []profile.Blame
		refused, warned bool
	}{
		{[]profile.Blame{stalled, sampled}, true, false},
		{[]profile.Blame{exact, sampled, stalled}, true, false},
		{[]profile.Blame{"", stalled}, true, false}, // a profile that does not say keeps the interrupt's address
		{[]profile.Blame{"", sampled, ""}, false, false},
		{[]profile.Blame{stalled, exact, stalled}, false, false},
		{[]profile.Blame{exact, sampled}, false, true},
	} {
		var paths []string
		for i, blame := range c.blames {
			p := recording(fmt.Sprint("run", i), 100, 0x1000, cycles, 5)
			p.Runs[0].Events[0].Blame, p.Runs[0].Events[0].Samples = blame, 5
			f, err := os.Create(filepath.Join(t.TempDir(), "p.pb.gz"))
			if err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(p.Write(f), f.Close()); err != nil {
				t.Fatal(err)
			}
			paths = append(paths, f.Name())
		}
		sum, err := Files(paths)
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "--blame sampled") {
			t.Errorf("%q: got %v", c.blames, err)
		}
		if err == nil && (len(Findings(sum)) > 0) != c.warned {
			t.Errorf("%q: the findings are %+v", c.blames, Findings(sum))
		}
	}
}
