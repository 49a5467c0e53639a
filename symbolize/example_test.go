//go:build linux

package symbolize_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"

	"github.com/hwprof/hwprof/symbolize"
)

// Name an address of the running program. It is not position-independent, so
// its addresses are the file's own; for others, see File.Address.
func Example() {
	exe, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	symbolizer := symbolize.New(symbolize.Options{})
	defer symbolizer.Close()
	file := symbolizer.Open(symbolize.Mapping{Path: exe})

	addr := uint64(reflect.ValueOf(os.Getwd).Pointer())
	for _, frame := range file.Frames([]uint64{addr})[0] {
		fmt.Println(frame.Function, filepath.Base(frame.File))
	}
	if err := file.Problem(); err != nil {
		log.Fatal(err)
	}
	// Output: os.Getwd getwd.go
}
