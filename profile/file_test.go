package profile_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/profile"
)

func smallProfile() *profile.Profile {
	location := &pprof.Location{ID: 1, Address: 0x1000}
	finding := profile.Finding{Rule: "lost", Severity: profile.Warning, Events: []string{"cycles"}, Message: "Samples were lost."}
	return &profile.Profile{
		Pprof: &pprof.Profile{
			SampleType: []*pprof.ValueType{{Type: "cycles", Unit: "count"}}, Comments: []string{"a user's note"},
			Location: []*pprof.Location{location}, Sample: []*pprof.Sample{{Location: []*pprof.Location{location}, Value: []int64{42}}},
		},
		Runs: []profile.Run{{
			Format: 1, ID: "1", Command: []string{"./app"}, Findings: []profile.Finding{finding},
			Events: []profile.Event{{Name: "cycles", Kind: profile.KindSampled, Blame: profile.BlameStalled}},
		}},
	}
}

// smallFile returns smallProfile as it is stored, and unpacked.
func smallFile(t testing.TB) (packed, plain []byte) {
	t.Helper()
	var file bytes.Buffer
	if err := smallProfile().Write(&file); err != nil {
		t.Fatal(err)
	}
	r, err := gzip.NewReader(bytes.NewReader(file.Bytes()))
	if err == nil {
		plain, err = io.ReadAll(r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes(), plain
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // a buffer cannot fail
	_ = w.Close()
	return packed.Bytes()
}

func TestReadsEveryPacking(t *testing.T) {
	packed, plain := smallFile(t)
	for name, data := range map[string][]byte{"gzip": packed, "plain": plain, "two members": slices.Concat(gzipped(plain[:50]), gzipped(plain[50:]))} {
		got, err := profile.Read(bytes.NewReader(data))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if want := smallProfile(); !reflect.DeepEqual(got.Runs, want.Runs) || !slices.Equal(got.Pprof.Comments, want.Pprof.Comments) || got.Pprof.Sample[0].Value[0] != 42 {
			t.Errorf("%s: got %+v and %v", name, got.Runs, got.Pprof)
		}
	}
}

func TestReadRefusesDamage(t *testing.T) {
	packed, plain := smallFile(t)
	for n := 1; n < len(packed); n++ {
		if _, err := profile.Read(bytes.NewReader(packed[:n])); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("cut to %d bytes: %v", n, err)
		}
	}
	badSum := bytes.Clone(packed)
	badSum[len(badSum)-6]++
	for want, data := range map[string][]byte{
		"it is empty":         nil,
		"hwprof import":       []byte("PERFILE2 and so on"),
		"checksum":            badSum,
		"not a pprof profile": gzipped(make([]byte, 1000)),
		"upgrade hwprof":      bytes.Replace(plain, []byte(`"format":1`), []byte(`"format":9`), 1),
		"metadata is damaged": bytes.Replace(plain, []byte(`"format":1`), []byte(`"format";1`), 1),
	} {
		if _, err := profile.Read(bytes.NewReader(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReadRefusesWhatUnpacksTooFarWithoutKeepingIt(t *testing.T) {
	eightGiB := bytes.Repeat(gzipped(make([]byte, 1<<20)), 8<<10)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := profile.Read(bytes.NewReader(eightGiB))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), "limit of 512 MiB") || allocated > 100<<20 {
		t.Errorf("got %v after allocating %d bytes", err, allocated)
	}
}

func TestWriteFileFollowsALink(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	if err := os.WriteFile(target, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	if err := smallProfile().WriteFile(link); err != nil {
		t.Fatal(err)
	}
	if _, err := profile.ReadFile(target); err != nil {
		t.Error(err)
	}
}

func FuzzRead(f *testing.F) {
	packed, plain := smallFile(f)
	f.Add(packed)
	f.Add(plain)
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := profile.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		var again bytes.Buffer
		if err := p.Write(&again); err != nil {
			t.Fatal(err)
		}
		if q, err := profile.Read(&again); err != nil || len(q.Runs) != len(p.Runs) || len(q.Pprof.Sample) != len(p.Pprof.Sample) {
			t.Fatalf("written and read again: %v", err)
		}
	})
}

// Three million equal samples fit in 30 kB, and would take 400 MB.
func TestAFileThatRepeatsItselfIsRefused(t *testing.T) {
	sample := []byte{2<<3 | 2, 4, 1 << 3, 1, 2 << 3, 1}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(bytes.Repeat(sample, 3_000_000)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	_, err := profile.Read(&packed)
	if err == nil || !strings.Contains(err.Error(), "for a file of its size") {
		t.Errorf("got %v", err)
	}
}
