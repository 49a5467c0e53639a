package symfile

import (
	"cmp"
	"debug/elf"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/gotable"
	"github.com/hwprof/hwprof/internal/object/locate"
	"github.com/hwprof/hwprof/internal/object/mapped"
	"github.com/hwprof/hwprof/internal/object/symtab"
)

func (f *File) wanted() locate.Wanted {
	return locate.Wanted{Path: f.mapping.Path, ID: f.BuildID(), Inode: f.mapping.Inode, Time: f.mapping.Time}
}

// hold takes what may be gone later.
func (f *File) hold() {
	s, m := f.owner, &f.mapping
	switch {
	case m.Kernel:
		if s.options.Live && m.BuildID == "" && m.isCoreKernel() {
			m.BuildID = runningKernelID()
		}
	case m.Generated():
		if s.options.Live && m.PID > 0 {
			f.jit = s.store.JITMap(m.PID)
		}
	case m.Path == vdsoPath:
		f.program = f.findVDSO()
	case !m.isFile():
	case s.options.Live && m.PID > 0:
		f.program, f.openErr = s.store.Running(m.PID, m.Start, m.Start+m.Len, f.wanted())
		if f.program == nil && m.BuildID == "" { // see isGenerated
			f.jit, f.key.pid = s.store.JITMap(m.PID), m.PID
		}
	default:
		f.program, f.openErr = s.store.Open(locate.View{}, m.Path, f.wanted().Accept)
	}
}

// supersedes reports whether f is a better or newer file than the one that its
// mapping was known by.
func (f *File) supersedes(known *File) bool {
	if f.program == nil || known.program == nil {
		return f.program != nil
	}
	now, before := f.program.Info, known.program.Info
	return f.mapping.BuildID == "" && now != nil && (!os.SameFile(now, before) || !now.ModTime().Equal(before.ModTime()))
}

// use remembers a file that names will come from.
func (f *File) use(image *locate.Image) *locate.Image {
	if image != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.used = append(f.used, image)
	}
	return image
}

func (f *File) findImage() (*locate.Image, error) {
	store, w := f.owner.store, f.wanted()
	image := f.program
	var err error
	if image != nil {
		if err = image.Check(); err != nil {
			image = nil
		}
	}
	m := f.mapping
	switch {
	case image != nil:
	case m.Generated() || m.Kernel && !m.isCoreKernel():
		return nil, nil
	case w.ID == "":
		if m.isFile() {
			image = store.Stored(w)
		}
	default:
		image = f.owner.shareWithID(w.ID)
		if image == nil {
			image = store.Stored(w)
		}
		if image == nil {
			image = store.Debug(nil, w, hasSymbols)
		}
		for _, kind := range []locate.Kind{locate.Executable, locate.DebugFile} {
			// A kernel's is hundreds of megabytes, and kallsyms names its functions.
			if image == nil && !m.Kernel {
				image = f.download(kind)
			}
		}
	}
	if image != nil {
		return f.use(image), image.Damage
	}
	if !f.mapping.isFile() {
		return nil, nil
	}
	err = cmp.Or(err, f.openErr)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("it was not found")
	}
	return nil, &unavailableError{err}
}

func hasSymbols(f *elffile.File) bool {
	symbols := f.Symbols(elf.SHT_SYMTAB)
	return symbols.Len() > 0 || dwarf.Present(f)
}

func (f *File) findLocalDebug() (*locate.Image, error) {
	image := f.image()
	if image == nil || dwarf.Present(image.File) {
		return image, nil
	}
	debug := f.owner.store.Debug(image, f.wanted(), dwarf.Present)
	if debug == nil && !hasSymbols(image.File) {
		debug = f.owner.store.Debug(image, f.wanted(), hasSymbols)
	}
	return f.use(debug), nil
}

func (f *File) findDebug() (*locate.Image, error) {
	local := f.localDebug()
	if f.image() == nil || !f.mapping.isFile() || local != nil && dwarf.Present(local.File) {
		return local, nil
	}
	return cmp.Or(f.use(f.download(locate.DebugFile)), local), nil
}

func (f *File) readDWARF() (*dwarf.Data, error) {
	debug := f.debug()
	if debug == nil || !dwarf.Present(debug.File) {
		return nil, nil
	}
	if debug.Type == elf.ET_REL {
		return nil, errors.New("it is an object file, whose addresses only linking settles")
	}
	links := f.owner.store.Links(f.image(), debug)
	f.mu.Lock()
	f.links = links
	f.mu.Unlock()
	return dwarf.Open(debug.File, links)
}

func (f *File) readGoTable() (*gotable.Table, error) {
	image := f.image()
	if image != nil {
		return gotable.Open(image.File)
	}
	return nil, nil
}

// moreSymbols returns the files that have the symbols which stripping removed.
func (f *File) moreSymbols(debug *locate.Image) ([]*elffile.File, error) {
	image := f.image()
	symbols := image.Symbols(elf.SHT_SYMTAB)
	if symbols.Len() > 0 && (debug == nil || debug == image) {
		return nil, nil
	}
	if debug != nil && debug != image {
		return []*elffile.File{debug.File}, nil
	}
	mini, err := image.MiniDebugInfo()
	if mini == nil {
		return nil, err
	}
	return []*elffile.File{mini}, nil
}

func (f *File) readFunctions() (*symtab.Table, error) {
	image := f.image()
	if image == nil || image.Type == elf.ET_REL {
		return nil, nil
	}
	more, err := f.moreSymbols(f.debug())
	table := symtab.Functions(image.File, more...)
	if f.mapping.Path == vdsoPath {
		table.NameJumpTargets(image.File)
	}
	return table, err
}

func (f *File) readVariables() (*symtab.Table, error) {
	image := f.image()
	if image == nil {
		kernel := f.kernel()
		if kernel != nil {
			return &kernel.Variables, nil
		}
		return nil, nil
	}
	more, err := f.moreSymbols(f.localDebug())
	table := symtab.Variables(image.File, more...)
	changed := f.checkUsed()
	if changed != nil {
		return nil, changed
	}
	return table, err
}

// loadNative reads the DWARF and the symbols side by side.
func (f *File) loadNative() {
	_ = mapped.Each(2, func(i int) error {
		if i == 1 {
			f.functions()
		} else if data := f.dwarf(); data != nil {
			data.PrepareLookup()
		}
		return nil
	})
}

func (f *File) usedImages() []*locate.Image {
	f.mu.Lock()
	used, links := slices.Clone(f.used), f.links
	f.mu.Unlock()
	if links != nil {
		used = append(used, links.Used()...)
	}
	return used
}

// checkUsed reports whether a file changed after it was opened.
func (f *File) checkUsed() error {
	for _, image := range f.usedImages() {
		if err := image.Check(); err != nil {
			return &unavailableError{err}
		}
	}
	return nil
}
