package symbolize

// A Mapping is a file, or other code, in a process's memory.
type Mapping struct {
	// PID is the process that has the mapping, or 0 if it is not known.
	PID int
	// Path is as the kernel gives it: a path as that process sees it, or a
	// name such as "[vdso]" or "//anon".
	Path string
	// BuildID is the file's GNU build id in hex. Where it is "", a non-zero
	// Inode tells the right file from another at the same path.
	BuildID string
	Inode   uint64
	// The file from Offset on is at the addresses [Start, Start+Len).
	Start, Len, Offset uint64
	// Kernel marks the kernel and its modules.
	Kernel bool
}
