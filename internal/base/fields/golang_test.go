package fields

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestGoPackagesAreThoseOfTheToolchain(t *testing.T) {
	out, err := exec.Command("go", "list", "std").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, pkg := range strings.Fields(string(out)) {
		if !IsStandardGoPackage(pkg) {
			t.Errorf("goPackages lacks %s", pkg)
		}
	}
	if !slices.IsSorted(goPackages) {
		t.Error("goPackages is not sorted")
	}
}

func TestGoTypesThatUsersCannotChange(t *testing.T) {
	for name, want := range map[string]bool{
		"expvar.Int": true, "net/http.Server": true, "sync/atomic.Pointer[main.T]": true, "internal/abi.Type": true,
		"main.T": false, "main.box[sync.Mutex]": false, "example.com/log.Entry": false, "go.shape.struct { a int }": false,
	} {
		if got := (&Layout{Name: name, Language: Go}).IsLibrary(); got != want {
			t.Errorf("%s is the library's: %v", name, got)
		}
	}
}
