package perfdata

import (
	"fmt"
	"os"
)

// A scratchFile is a temporary file that outlives neither its use nor the process.
type scratchFile struct {
	*os.File
	unlinked bool
}

func newScratchFile() (*scratchFile, error) {
	file, err := os.CreateTemp("", "hwprof-import")
	if err != nil {
		return nil, scratchError(err)
	}
	// Windows cannot remove a file while it is open.
	return &scratchFile{file, os.Remove(file.Name()) == nil}, nil
}

func (f *scratchFile) discard() {
	_ = f.Close()
	if !f.unlinked {
		_ = os.Remove(f.Name())
	}
}

// scratchError hides err's identity, lest it pass for a fault of the recording.
func scratchError(err error) error {
	return fmt.Errorf("it needs a temporary file (%s); set TMPDIR to a folder with room for it", err.Error())
}
