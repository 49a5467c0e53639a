package addr2line

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hwprof/hwprof/internal/object/symfile"
)

func readAddresses(in io.Reader) (all []uint64, err error) {
	for addrs, err := range batches(in) {
		if all = append(all, addrs...); err != nil {
			return all, err
		}
	}
	return all, nil
}

func TestFormsOfInput(t *testing.T) {
	const input = "\ufeff0x10\r\n\n  Ff\t0XA ffffffffffffffff"
	for _, in := range []io.Reader{strings.NewReader(input), iotest.OneByteReader(strings.NewReader(input))} {
		if got, err := readAddresses(in); err != nil || !slices.Equal(got, []uint64{16, 255, 10, 1<<64 - 1}) {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestAnswersBeforeTheInputEnds(t *testing.T) {
	in, writer := io.Pipe()
	defer writer.Close()
	go func() { _, _ = io.WriteString(writer, "10\n") }()
	for addrs, err := range batches(in) {
		if err != nil || !slices.Equal(addrs, []uint64{16}) {
			t.Errorf("got %v, %v", addrs, err)
		}
		break
	}
}

func TestNamesStayText(t *testing.T) {
	got := appendPlain(nil, 1, 8, []symfile.Frame{{Function: "long\nname\x1b[2J", File: "é\x7f.c", Line: 3}})
	if want := "0x00000001\nlong\\nname\\x1b[2J\né\\x7f.c:3\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzInput(f *testing.F) {
	f.Add("0x10\n20 zz")
	f.Fuzz(func(t *testing.T, input string) {
		if addrs, err := readAddresses(strings.NewReader(input)); err == nil && len(addrs) > len(strings.Fields(input)) {
			t.Errorf("%d addresses in %q", len(addrs), input)
		}
	})
}
