package run

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestControlRefusesAPlantedFIFO(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file to another user")
	}
	const nobody = 65534
	dir := t.TempDir()
	fifo := filepath.Join(dir, "ctl")
	for _, err := range []error{os.Chmod(dir, 0o777|os.ModeSticky), unix.Mkfifo(fifo, 0o666), os.Chown(fifo, nobody, nobody)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if _, err := openControl(fifo, "", io.Discard); !strings.Contains(fmt.Sprint(err), "another user") {
		t.Errorf("got %v", err)
	}
}
