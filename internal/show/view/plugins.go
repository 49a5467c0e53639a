package view

import (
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

// console passes on the driver's messages, which may quote names from the profile.
type console struct{ Options }

func (c console) Print(words ...any) {
	fmt.Fprintln(c.Log, text.SafeLines(strings.TrimSpace(fmt.Sprint(words...))))
}

func (c console) PrintErr(words ...any)             { c.Print(words...) }
func (c console) WantBrowser() bool                 { return c.Browser }
func (console) ReadLine(string) (string, error)     { return "", io.EOF }
func (console) IsTerminal() bool                    { return false }
func (console) SetAutoComplete(func(string) string) {}
