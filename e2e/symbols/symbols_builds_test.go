//go:build linux

package symbols

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

const (
	knownC    = "symbols/known.c"
	knownRust = "symbols/known.rs"
	knownGo   = "symbols/known/main.go"
	eachFault = "page-faults:sa=1"
)

// knownFaults is what each function of the known programs takes.
var knownFaults = map[string]int64{"most": 600, "some": 300, "few": 100}

// buildKnown runs a shell script in a new folder, which it returns. The script
// has the known programs in $c, $rs and $go, and builds ./app.
func buildKnown(t *testing.T, script string) string {
	t.Helper()
	for _, tool := range []string{"gcc", "g++", "clang", "rustc", "objcopy", "strip", "dwz", "dwp", "llvm-dwp", "xz", "lld"} {
		if slices.Contains(strings.FieldsFunc(script, func(r rune) bool { return strings.ContainsRune(" =;\n\t", r) }), tool) {
			testenv.Tool(t, tool)
		}
	}
	testenv.Line(t, knownC, "touch") // tells the test cache about the source
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "c="+testenv.Root("testdata", knownC), "rs="+testenv.Root("testdata", knownRust),
		"go="+testenv.Root("testdata", filepath.Dir(knownGo)))
	testenv.Run(t, cmd)
	return cmd.Dir
}

// wantKnownLines checks each fault's line, the line of the inlined call, and both functions.
func wantKnownLines(t *testing.T, r e2e.Recording, source, prefix string) {
	t.Helper()
	inTouch := e2e.At(t, source, "touch")
	for function, want := range knownFaults {
		callLine := int64(testenv.Line(t, source, strconv.FormatInt(want, 10)))
		got := r.Sum(t, "page-faults", func(s *pprofile.Sample) bool {
			chain := s.Location[0].Line
			return len(chain) == 2 && inTouch(s) && chain[0].Function.Name == prefix+"touch" && chain[1].Line == callLine &&
				chain[1].Function.Name == prefix+function && filepath.Base(chain[1].Function.Filename) == filepath.Base(source)
		})
		if got != want {
			t.Errorf("%d faults in touch inlined in %s, want %d\n%s", got, function, want, r.Summary)
		}
	}
}

// wantKnownNames checks the faults of each function. A first use of its stack or its code can add one.
func wantKnownNames(t *testing.T, r e2e.Recording) {
	t.Helper()
	for function, want := range knownFaults {
		e2e.Near(t, "faults in "+function, r.Sum(t, "page-faults", e2e.In(function)), want+1, 1)
	}
}

const splitDebug = "objcopy --only-keep-debug app app.debug; strip app; "

func TestBuildsOfC(t *testing.T) {
	const twoFiles = "cp app other; dwz -m shared.debug "
	builds := map[string]string{
		"gcc not PIE":       "gcc -O2 -g -no-pie -o app $c",
		"gcc static":        "gcc -O2 -g -static -o app $c",
		"gcc static PIE":    "gcc -O2 -g -static-pie -o app $c",
		"gcc -O0":           "gcc -O0 -g -o app $c",
		"gcc -g1":           "gcc -O2 -g1 -o app $c",
		"gcc 64-bit DWARF":  "gcc -O2 -g -gdwarf64 -o app $c",
		"gcc no build id":   "gcc -O2 -g -Wl,--build-id=none -o app $c",
		"gcc long build id": "gcc -O2 -g -Wl,--build-id=0x$(printf %064d 7) -o app $c",
		"gcc lld":           "gcc -O2 -g -fuse-ld=lld -o app $c",
		"gcc lld not PIE":   "gcc -O2 -g -fuse-ld=lld -no-pie -o app $c",
		"gcc LTO":           "gcc -O2 -g -flto -o app $c",
		"gcc library":       "gcc -O2 -g -shared -fPIC -o libknown.so $c; gcc -o app -L. -lknown -Wl,-rpath,$PWD",
		"lld library":       "clang -O2 -g -fuse-ld=lld -shared -fPIC -o libknown.so $c; gcc -o app -L. -lknown -Wl,-rpath,$PWD",
		"g++":               "g++ -O2 -g -o app -x c++ $c",
		"g++ LTO":           "g++ -O2 -g -flto -o app -x c++ $c",
		"g++ type units":    "g++ -O2 -g -fdebug-types-section -o app -x c++ $c",
		"clang C++":         "clang -O2 -g -o app -x c++ $c",
		"clang lines only":  "clang -O2 -gline-tables-only -o app $c",
		"clang thin LTO":    "clang -O2 -g -flto=thin -fuse-ld=lld -o app $c",
		"gc-sections ld":    "gcc -O2 -g -ffunction-sections -Wl,--gc-sections -o app $c",
		"gc-sections ld 4":  "gcc -O2 -gdwarf-4 -ffunction-sections -Wl,--gc-sections -o app $c",
		"gc-sections lld":   "clang -O2 -g -fuse-ld=lld -ffunction-sections -Wl,--gc-sections -o app $c",
		"gc-sections lld 4": "clang -O2 -gdwarf-4 -fuse-ld=lld -ffunction-sections -Wl,--gc-sections -o app $c",
		"hot and cold":      "gcc -O2 -g -freorder-blocks-and-partition -o app $c; grep -q some.cold app",
		"zlib":              "gcc -O2 -g -gz=zlib -o app $c",
		"zlib, GNU's form":  "gcc -O2 -g -o app $c; objcopy --compress-debug-sections=zlib-gnu app",
		"zstd":              "gcc -O2 -g -o app $c; objcopy --compress-debug-sections=zstd app",
		"debug link":        "gcc -O2 -g -o app $c; " + splitDebug + "objcopy --add-gnu-debuglink=app.debug app; mkdir .debug; mv app.debug .debug",
		"debug link by sum": "gcc -O2 -g -Wl,--build-id=none -o app $c; " + splitDebug + "objcopy --add-gnu-debuglink=app.debug app",
		"by build id":       "gcc -O2 -g -Wl,--build-id=0xabcdef12 -o app $c; " + splitDebug + "mkdir -p symbols/.build-id/ab; mv app.debug symbols/.build-id/ab/cdef12.debug",
		"by any name":       "gcc -O2 -g -o app $c; " + splitDebug + "mkdir -p symbols/a/b; mv app.debug symbols/a/b/c",
		"dwz":               "gcc -O2 -g -o app $c; " + twoFiles + "app other",
		"dwz, DWARF 5 form": "gcc -O2 -g -o app $c; " + twoFiles + "--dwarf-5 app other",
		"gcc dwo 4":         "gcc -O2 -gdwarf-4 -gsplit-dwarf -o app $c",
		"gcc dwo 5":         "gcc -O2 -gdwarf-5 -gsplit-dwarf -o app $c",
		"gcc dwp 4":         "gcc -O2 -gdwarf-4 -gsplit-dwarf -o app $c; dwp -e app; rm *.dwo",
		"clang dwo 4":       "clang -O2 -gdwarf-4 -gsplit-dwarf -c $c; clang -o app known.o",
		"clang dwo 5":       "clang -O2 -gdwarf-5 -gsplit-dwarf -c $c; clang -o app known.o",
		"clang dwp 5":       "clang -O2 -gdwarf-5 -gsplit-dwarf -ffunction-sections -c $c; clang -o app known.o; llvm-dwp -e app -o app.dwp; rm *.dwo",
	}
	for _, version := range []string{"2", "3", "4", "5"} {
		builds["gcc DWARF "+version] = "gcc -O2 -gdwarf-" + version + " -o app $c"
		builds["clang DWARF "+version] = "clang -O2 -gdwarf-" + version + " -o app $c"
	}
	for name, script := range builds {
		t.Run(name, func(t *testing.T) {
			dir := buildKnown(t, "mkdir symbols; "+script)
			wantKnownLines(t, e2e.Record(t, "-e", eachFault, "--symbols", dir+"/symbols", dir+"/app"), knownC, "")
		})
	}
}

func TestBuildsOfRust(t *testing.T) {
	for name, flags := range map[string]string{
		"DWARF 2":          "-Cdwarf-version=2",
		"DWARF 4":          "-Cdwarf-version=4",
		"DWARF 5, v0, dwp": "-Cdwarf-version=5 -Csymbol-mangling-version=v0 -Csplit-debuginfo=packed",
	} {
		t.Run(name, func(t *testing.T) {
			dir := buildKnown(t, "rustc -O -g -o app $rs "+flags)
			wantKnownLines(t, e2e.Record(t, "-e", eachFault, dir+"/app"), knownRust, "known::")
		})
	}
}

func TestBuildsOfGo(t *testing.T) {
	for name, build := range map[string]struct {
		cgo, flags string
		linesOfC   bool
	}{
		"plain":    {cgo: "0"},
		"stripped": {cgo: "0", flags: "-ldflags=-s"},
		"cgo":      {cgo: "1", linesOfC: true},
		// Told to the linker alone, PIE gives the same layout without compiling the runtime again.
		"cgo stripped PIE": {cgo: "1", flags: "-ldflags='-s -buildmode=pie -extldflags=-fuse-ld=lld'"},
	} {
		t.Run(name, func(t *testing.T) {
			if build.cgo == "1" {
				testenv.Tool(t, "gcc")
				testenv.Tool(t, "ld.lld")
			}
			dir := buildKnown(t, "CGO_ENABLED="+build.cgo+" go build -C $go -buildvcs=false -o $PWD/app "+build.flags)
			r := e2e.Record(t, "-e", eachFault, dir+"/app")
			wantKnownLines(t, r, knownGo, "main.")
			if build.linesOfC {
				wantKnownLines(t, r, knownC, "")
			}
		})
	}
}

func TestBuildsWithoutLines(t *testing.T) {
	const miniDebugInfo = "objcopy --only-keep-debug app mini; strip app; xz mini; objcopy --add-section .gnu_debugdata=mini.xz app"
	for name, build := range map[string]struct {
		script, warning string
		named           bool
	}{
		"no -g":         {"gcc -O2 -o app $c", "app has no source lines; build it with -g, install its debug package", true},
		"MiniDebugInfo": {"gcc -O2 -o app $c; " + miniDebugInfo, "app has no source lines", true},
		"stripped":      {"gcc -O2 -s -o app $c", "app is stripped", false},
		"stale debug link": {"gcc -O2 -g -Wl,--build-id=none -o app $c; " + splitDebug +
			"objcopy --add-gnu-debuglink=app.debug app; gcc -O1 -g -Wl,--build-id=none -o app.debug $c", "app is stripped", false},
		"dwo deleted":   {"gcc -O2 -g -gsplit-dwarf -o app $c; rm *.dwo", "known.dwo is missing", true},
		"dwo stale":     {"gcc -O2 -g -gsplit-dwarf -o app $c; mv app kept; gcc -O1 -g -gsplit-dwarf -o app $c; mv kept app", "of another build", true},
		"damaged DWARF": {"gcc -O2 -g -o app $c; printf %0999d 0 >junk; objcopy --update-section .debug_info=junk app", "its DWARF is damaged", true},
	} {
		t.Run(name, func(t *testing.T) {
			r := e2e.Record(t, "-e", eachFault, buildKnown(t, build.script)+"/app")
			wantOneWarning(t, r, "/app", build.warning)
			if build.named {
				wantKnownNames(t, r)
			} else {
				wantUnnamed(t, r)
			}
		})
	}
}

func TestMissingLinesAreWeighedBySamples(t *testing.T) {
	const parts = `echo 'void store(volatile char *p) { *p = 1; }' >store.c
		echo '#include <sys/mman.h>
		void store(volatile char *);
		int main(void) {
			char *p = mmap(0, 1 << 26, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			madvise(p, 1 << 26, MADV_NOHUGEPAGE);
			for (int i = 0; i < 1000; i++) store(p + i * 65536);
		}' >main.c; `
	r := e2e.Record(t, "-e", eachFault, buildKnown(t, parts+"gcc -O2 -g -c store.c; gcc -O2 -o app main.c store.o")+"/app")
	if said := warningsAbout(r, "/app"); said != nil {
		t.Errorf("the one hot address has a line, but: %s", said)
	}
	r = e2e.Record(t, "-e", eachFault, buildKnown(t, parts+"gcc -O2 -c store.c; gcc -O2 -g -o app main.c store.o")+"/app")
	wantOneWarning(t, r, "/app", "build all of its parts with -g")
}

func warningsAbout(r e2e.Recording, file string) (messages []string) {
	for _, finding := range r.Runs[0].Findings {
		if finding.Rule == "symbols" && strings.Contains(finding.Message, file) {
			messages = append(messages, finding.Message)
		}
	}
	return messages
}

// wantOneWarning checks the one finding about a file, in the profile and in the summary.
func wantOneWarning(t *testing.T, r e2e.Recording, file, text string) {
	t.Helper()
	messages := warningsAbout(r, file)
	if len(messages) != 1 {
		t.Fatalf("warnings about %s: %q, want one\n%s", file, messages, r.Summary)
	}
	e2e.Contains(t, messages[0], text)
	e2e.Contains(t, strings.Join(strings.Fields(r.Summary), " "), text)
}

// wantUnnamed checks that the 1,000 known faults have no name, which could only be a wrong one.
// Their functions may be told apart by their addresses.
func wantUnnamed(t *testing.T, r e2e.Recording) {
	t.Helper()
	got := r.Sum(t, "page-faults", e2e.In(""))
	for _, f := range r.Pprof.Function {
		if strings.HasPrefix(f.Name, "app+0x") {
			got += r.Sum(t, "page-faults", e2e.In(f.Name))
		}
	}
	if got < 1000 {
		t.Errorf("%d faults have no name, want at least 1,000\n%s", got, r.Summary)
	}
}
