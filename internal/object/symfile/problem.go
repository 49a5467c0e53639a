package symfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/internal/object/symtab"
)

// trouble is what has gone wrong with a file so far.
type trouble struct {
	unavailable, damage, download, jitMap error
	// Counts of addresses: all, those with a name, those with a line too, and
	// those that JIT code took over from earlier code.
	asked, named, lined, reused int
}

// An unavailableError says why there is no file to take names from.
type unavailableError struct{ cause error }

func (e *unavailableError) Error() string { return e.cause.Error() }

// A PackagedError says that a distribution's file has no source lines. That is how such files come, and
// their rows are right without.
type PackagedError struct {
	what         string
	askedServers bool
}

func (e *PackagedError) Error() string {
	if e.askedServers {
		return e.what + " has no source lines, and no debuginfod server gave them; install its debug package"
	}
	return e.what + " has no source lines; " + PackageAdvice
}

// PackageAdvice says how to give a distribution's file its source lines.
const PackageAdvice = "install its debug package, or set DEBUGINFOD_URLS"

// Packaged reports whether a file is in a folder that the system's packages fill, so that its user did not build it.
func (m Mapping) Packaged() bool {
	folder, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(m.Path, "/usr/"), "/"), "/")
	return path.IsAbs(m.Path) && slices.Contains([]string{"bin", "sbin", "lib", "lib32", "lib64", "libexec", "nix"}, folder)
}

// note keeps the first error of each kind.
func (f *File) note(err error) {
	if err == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if unavailable, ok := errors.AsType[*unavailableError](err); ok {
		f.trouble.unavailable = cmp.Or(f.trouble.unavailable, unavailable.cause)
	} else {
		f.trouble.damage = cmp.Or(f.trouble.damage, err)
	}
}

func (f *File) tally(q query) {
	image := f.image()
	var asked, named, lined int
	for i, addr := range q.addrs {
		switch {
		case q.outers[i] != nil && q.places[i].File != "":
			asked, named, lined = asked+1, named+1, lined+1
		case image != nil && image.InPLT(addr): // stubs never have lines
		case q.outers[i] != nil:
			asked, named = asked+1, named+1
		default:
			asked++
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.trouble.asked += asked
	f.trouble.named += named
	f.trouble.lined += lined
}

// Problem says why names or lines were missing from the results of Frames so
// far, and what to do about it. It returns nil if nothing can be improved.
func (f *File) Problem() error {
	t, hasDWARF := f.troubleSoFar()
	return f.problem(t.lined*2 < t.asked && (!hasDWARF || t.lined*2 < t.named))
}

// WeightedProblem is Problem for a caller that knows how hot each address is.
// share is the part of all samples that are in this file and got no line.
func (f *File) WeightedProblem(share float64) error {
	// Start-up code never has lines, and takes some of a short run's page faults.
	const startUpShare = 0.1
	t, _ := f.troubleSoFar()
	return f.problem(share >= startUpShare || share > 0 && t.lined == 0)
}

func (f *File) troubleSoFar() (t trouble, hasDWARF bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.trouble, f.links != nil
}

func (f *File) problem(lacksLines bool) error {
	t, hasDWARF := f.troubleSoFar()
	var err error
	m := f.mapping
	switch {
	case m.Generated(), t.unavailable != nil && m.BuildID == "" && (m.isSharedMemory() || f.jit != nil && t.named > 0):
		return f.jitProblem(t)
	case errors.Is(t.unavailable, elffile.ErrNotELF):
		err = fmt.Errorf("%s has no names: %w; hwprof reads Linux programs and libraries", m.Path, t.unavailable)
	case t.unavailable != nil:
		err = fmt.Errorf("%s has no names: %w; put the file that ran in a folder and run hwprof symbolize --symbols DIR", m.Path, t.unavailable)
	case errors.Is(t.damage, symtab.ErrHidden):
		err = fmt.Errorf("the kernel has no names: %w; run as root, or set the sysctl kernel.kptr_restrict=0", t.damage)
	case m.Kernel && t.damage != nil:
		err = fmt.Errorf("%s has no names: %w", m.Path, t.damage)
	case errors.As(t.damage, new(*dwarf.MissingError)):
		err = fmt.Errorf("%s lacks inlined frames: %w; put that file in a folder and name it with --symbols", m.Path, t.damage)
	case t.damage != nil:
		err = fmt.Errorf("%s lacks source lines: %w; build or install it again", m.Path, t.damage)
	case !m.isFile() || !lacksLines:
		return nil
	case m.Packaged() && t.download == nil && (hasDWARF || t.lined > 0): // some of its parts were built with -g
		return &PackagedError{"part of " + m.Path, f.owner.store.HasServers()}
	case m.Packaged() && t.download == nil:
		return &PackagedError{m.Path, f.owner.store.HasServers()}
	case f.debugLink() != "" && !hasDWARF && t.named*2 < t.asked:
		err = fmt.Errorf("%s is stripped of its function names and source lines; %s", m.Path, f.debugFileAdvice())
	case f.debugLink() != "" && !hasDWARF:
		err = fmt.Errorf("%s has no source lines; %s", m.Path, f.debugFileAdvice())
	case f.isRust(): // whose library has lines even where the program has none
		err = fmt.Errorf("%s lacks source lines; %s", m.Path, RustAdvice)
	case hasDWARF || t.lined > 0:
		err = fmt.Errorf("part of %s has no source lines; build all of its parts with -g", m.Path)
	case t.named*2 < t.asked:
		err = fmt.Errorf("%s is stripped of its function names and source lines; %s", m.Path, f.debugAdvice())
	default:
		err = fmt.Errorf("%s has no source lines; %s", m.Path, f.debugAdvice())
	}
	if errors.Is(t.download, locate.ErrInterrupted) {
		return fmt.Errorf("%s lacks names or lines because its download was interrupted; hwprof symbolize adds them later", f.mapping.Path)
	}
	if t.download != nil {
		return fmt.Errorf("%w (%w)", err, t.download)
	}
	return err
}

func (f *File) debugAdvice() string {
	if f.owner.store.HasServers() {
		return "no debuginfod server gave its debug file, so build it with -g, or install its debug package"
	}
	return "build it with -g, install its debug package, or set DEBUGINFOD_URLS"
}

// RustAdvice says how to give a Rust program its source lines.
const RustAdvice = "set debug = true under [profile.release] in Cargo.toml, or give rustc -g"

func (f *File) isRust() bool {
	image := f.image()
	return image != nil && image.IsRust()
}

// debugLink returns the name of the file to which the debug information was moved, or "".
func (f *File) debugLink() (name string) {
	image := f.image()
	if image != nil {
		name, _ = image.DebugLink()
	}
	return name
}

func (f *File) debugFileAdvice() string {
	return fmt.Sprintf("its debug file %s is missing or of another build: install its debug package, set DEBUGINFOD_URLS, or name that file's folder with --symbols", f.debugLink())
}

// missingMapAdvice says how to make a process write the names of the code that it generates.
func (f *File) missingMapAdvice() string {
	const atExit, stacks = "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit", "For whole stacks, start java with -XX:+PreserveFramePointer"
	switch {
	case f.jit.IsJVM && f.jit.Running():
		return fmt.Sprintf("have the JVM write it with jcmd %d Compiler.perfmap, and record again. %s", f.jit.PID, stacks)
	case f.jit.IsJVM:
		return fmt.Sprintf("run java with %s. %s", atExit, stacks)
	}
	return "run node with --perf-basic-prof, java with " + atExit + ", or python with -X perf; " + forkedAdvice
}

const forkedAdvice = "a forked child needs a map of its own, with the code that it inherited"

func (f *File) jitProblem(t trouble) error {
	switch {
	case t.asked == 0:
		return nil
	case f.jit == nil:
		return errors.New("code generated at run time has no names: its map is read only while recording")
	case errors.Is(t.jitMap, fs.ErrNotExist):
		return fmt.Errorf("code generated at run time has no names, because there is no %s; %s", f.jit.Path, f.missingMapAdvice())
	case t.jitMap != nil:
		return fmt.Errorf("code generated at run time has no names, because %s was refused: %w; remove it and record again", f.jit.Path, t.jitMap)
	case t.reused > 0:
		return fmt.Errorf("%s gives several names to %s of the sampled code, and the last one is shown; a shorter recording sees less code replaced", f.jit.Path, text.Plural(t.reused, "location"))
	case t.named*2 < t.asked && f.jit.IsJVM && f.jit.Running():
		return fmt.Errorf("most of the code generated at run time has no names, because %s does not list it; renew it with jcmd %d Compiler.perfmap, and record again", f.jit.Path, f.jit.PID)
	case t.named*2 < t.asked:
		return fmt.Errorf("most of the code generated at run time has no names, because %s does not list it; %s", f.jit.Path, forkedAdvice)
	}
	return nil
}
