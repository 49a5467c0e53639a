package symfile

import (
	"cmp"
	"io"
	"time"

	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/locate"
)

// Attend is for a command that a person waits for: slow downloads are reported to log, and
// Ctrl-C during one gives up the downloads and nothing else. Call it before the first Open.
func (s *Symbolizer) Attend(log io.Writer) { s.store.Attend(log) }

func (f *File) download(kind locate.Kind) *locate.Image {
	image, err := f.owner.store.Download(f.mapping.Path, f.BuildID(), kind)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.trouble.download = cmp.Or(f.trouble.download, err)
	f.missedDownload = time.Time{}
	if image == nil && kind == locate.DebugFile {
		f.missedDownload = time.Now()
	}
	return image
}

// retryDownload asks again for a debug file that did not come earlier in a recording.
// The store keeps a hung server, and one that lacked the file, from being asked too often.
func (f *File) retryDownload() {
	const shortestPause = time.Second
	f.mu.Lock()
	isDue := !f.missedDownload.IsZero() && time.Since(f.missedDownload) > shortestPause
	f.mu.Unlock()
	if !isDue || !f.owner.options.Live {
		return
	}
	var debug *locate.Image
	f.using(func() {
		if f.image() != nil {
			debug = f.use(f.download(locate.DebugFile))
		}
	})
	if debug == nil || !dwarf.Present(debug.File) {
		return
	}
	f.inUse.Lock()
	defer f.inUse.Unlock()
	f.debug = func() *locate.Image { return debug }
	f.dwarf, f.functions = lazy(f, f.readDWARF), lazy(f, f.readFunctions)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.trouble = trouble{}
}
