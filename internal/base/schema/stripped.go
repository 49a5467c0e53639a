package schema

import (
	"fmt"
	"strconv"
	"strings"
)

// StrippedFunction names a function that has no symbol, by its file and the
// address there at which it starts: liblzma.so.5+0x1a40.
func StrippedFunction(object string, start uint64) string {
	return fmt.Sprintf("%s+%#x", object, start)
}

// StrippedObject returns the file in a name that StrippedFunction made.
func StrippedObject(function string) (object string, ok bool) {
	at := strings.LastIndex(function, "+0x")
	if at <= 0 {
		return "", false
	}
	_, err := strconv.ParseUint(function[at+len("+0x"):], 16, 64)
	return function[:at], err == nil
}
