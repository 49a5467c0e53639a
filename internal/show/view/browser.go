package view

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// openBrowser tries to show url, which has been printed too, and returns a function that tidies up.
//
// Other users can read a command line, so the browser is given a private file that leads
// to url. That lies in the home folder, the only one that a browser in a snap may read.
func openBrowser(url string) (tidy func()) {
	opener := opener()
	if opener == nil {
		return func() {}
	}
	home, _ := os.UserHomeDir() // without one, CreateTemp takes the temporary folder
	f, err := os.CreateTemp(home, "hwprof-view-*.html")
	if err != nil {
		return func() {}
	}
	fmt.Fprintf(f, `<!doctype html><meta http-equiv="refresh" content="0; url=%s">`, url)
	f.Close()
	tidy = func() { os.Remove(f.Name()) }
	time.AfterFunc(time.Minute, tidy)
	go exec.Command(opener[0], append(opener[1:], f.Name())...).Run() //nolint:errcheck // the user can open the printed address
	return tidy
}

// opener returns the command that opens a page, or nil where there is no desktop.
func opener() []string {
	chosen := strings.Fields(os.Getenv("BROWSER"))
	switch {
	case len(chosen) > 0:
		return chosen
	case runtime.GOOS == "darwin":
		return []string{"open"}
	case runtime.GOOS == "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		return []string{"xdg-open"}
	}
	return nil
}
