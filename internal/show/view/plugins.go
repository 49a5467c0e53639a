package view

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/google/pprof/driver"
	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/text"
)

// arguments gives pprof's driver a command line of our making.
type arguments struct {
	*flag.FlagSet
	words []string
}

func newArguments(words ...string) arguments {
	return arguments{flag.NewFlagSet("pprof", flag.PanicOnError), words}
}

func (a arguments) StringList(name, value, usage string) *[]*string {
	return &[]*string{a.String(name, value, usage)}
}

func (a arguments) ExtraUsage() string   { return "" }
func (a arguments) AddExtraUsage(string) {}

func (a arguments) Parse(func()) []string {
	_ = a.FlagSet.Parse(a.words) // a mistake in our own words panics
	return a.Args()
}

// loaded hands the driver a profile that is already read and named.
type loaded struct{ profile *pprof.Profile }

// Fetch names no source, or the driver would keep a copy in the user's home.
func (l loaded) Fetch(string, time.Duration, time.Duration) (*pprof.Profile, string, error) {
	return l.profile, "", nil
}

func (loaded) Symbolize(string, driver.MappingSources, *pprof.Profile) error { return nil }

// noBinaries makes the driver take files and lines from the profile alone.
type noBinaries struct{}

func (noBinaries) Open(string, uint64, uint64, uint64, string) (driver.ObjFile, error) {
	return nil, errors.ErrUnsupported
}

func (noBinaries) Disasm(string, uint64, uint64, bool) ([]driver.Inst, error) {
	return nil, errors.ErrUnsupported
}

// console passes on the driver's errors, which may quote names from the profile.
type console struct{ log io.Writer }

func (c console) PrintErr(words ...any) {
	fmt.Fprintln(c.log, text.SafeLines(strings.TrimSpace(fmt.Sprint(words...))))
}

func (console) Print(...any)                        {} // it would announce an address without the token
func (console) WantBrowser() bool                   { return false }
func (console) ReadLine(string) (string, error)     { return "", io.EOF }
func (console) IsTerminal() bool                    { return false }
func (console) SetAutoComplete(func(string) string) {}
