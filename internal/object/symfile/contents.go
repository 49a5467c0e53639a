package symfile

// Contents returns the whole ELF file, or nil if it was not found. As with
// Section, the bytes are read-only, do not outlast the File, and fault if the file is cut short.
func (f *File) Contents() (data []byte) {
	f.using(func() {
		image := f.image()
		if image != nil {
			data = image.Bytes()
		}
	})
	return data
}
