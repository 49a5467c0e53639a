package library

import (
	"path"
	"regexp"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"
)

var (
	cppHeaders = regexp.MustCompile(`^.*/include/([^/]+/)?c\+\+/(v1|\d[.\d]*)/`)
	// systemHeader matches the installed headers of C and C++, and the compilers' intrinsics.
	systemHeader = regexp.MustCompile(`^/usr/include/([^/]+/)?c\+\+/|` +
		`^/usr/include/(\w+-linux-\w+/)?bits/|^/usr/include/(ctype|math|pthread|stdio|stdlib|string|wchar)\.h$|` +
		`/lib(64)?/(gcc(-cross)?/\w+-[-\w]+|clang)/\d[.\d]*/include/`)
)

// cppRoot returns the folder of the C++ headers, if f is defined there.
func cppRoot(f *pprof.Function) (root string, ok bool) {
	if !inCppNamespace(f.Name) {
		return "", false
	}
	root = cppHeaders.FindString(path.Clean(f.Filename))
	return root, root != ""
}

func inCppNamespace(name string) bool {
	return strings.HasPrefix(name, "std::") || strings.HasPrefix(name, "__gnu_cxx::") || strings.HasPrefix(name, "__cxxabiv1::")
}

// isCompilerMade reports whether a function without a file is one that the toolchain adds to every program.
func isCompilerMade(name string) bool {
	return strings.HasSuffix(name, "@plt") || slices.Contains([]string{
		"_start", "_init", "_fini", "__libc_csu_init", "__do_global_dtors_aux", "frame_dummy", "register_tm_clones", "deregister_tm_clones",
	}, name)
}

func startsLibc(name string) bool {
	return strings.HasPrefix(name, "__libc_start_") && !strings.HasSuffix(name, "@plt") || name == "start_thread"
}

// libcName matches the names that C reserves, and the functions of libc that commonly have samples.
var libcName = regexp.MustCompile(`^(__|_[A-Z]|_int_|_dl_|_itoa|operator (new|delete)|pthread_|(` +
	`start_thread|clone3?|exit|(m|c|re|sysm)alloc|c?free|malloc_consolidate|unlink_chunk|qsort(_r)?|msort_with_tmp|rand|random(_r)?|` +
	`mem(cpy|move|set|cmp|chr)|str(n?len|n?cmp|n?cpy|r?chr|str|dup|to[dl])|v?(f|sn?)?printf|f?puts|f(read|write|gets|flush)|` +
	`read|write|open|close|mmap|munmap|poll|(clock_)?nanosleep|u?sleep|clock_gettime)(\.|$))`)

func isLibcName(name string) bool { return libcName.MatchString(name) }

var (
	// glibcAlias is what glibc puts before a function's name for its own use.
	glibcAlias = regexp.MustCompile(`^(__GI_)?(__libc_|_IO_new_|_IO_|_+)?`)
	// glibcVariant is the ending of a function's version for one kind of CPU.
	glibcVariant = regexp.MustCompile(`_(avx|sse|ssse|evex|erms|fma|generic|sve|simd|asimd|mops)\w*$`)
)

// publicLibcName returns the name by which programs call a function of glibc:
// memset for __memset_avx2_unaligned_erms, and write for __GI___libc_write.
func publicLibcName(name string) string {
	if strings.HasPrefix(name, "__cxa_") || strings.HasPrefix(name, "__tls_") {
		return name
	}
	name, _, _ = strings.Cut(name, "@")
	return glibcVariant.ReplaceAllString(glibcAlias.ReplaceAllString(name, ""), "")
}
