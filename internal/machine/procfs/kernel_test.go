package procfs

import (
	"testing"
	"testing/fstest"
	"time"
)

func TestKernel(t *testing.T) {
	k := Kernel{fstest.MapFS{
		"proc/uptime":    {Data: []byte("90.25 170.00\n")},
		"proc/modules":   {Data: []byte("nf 4096 0 - Live 0xffffffffc0100000\nnf_tables 8192 1 nf, Live 0xffffffffc0a00000 (E)\n")},
		"proc/self/maps": {Data: []byte("0-2 r-xp 00000000 00:00 0\n2-6 r-xp 00000000 00:00 0    [vdso]\n")},
		"proc/self/mem":  {Data: []byte("..vdso..")},

		"sys/module/nf_tables/notes/.note.gnu.build-id": {Data: []byte("note")},
	}}
	for _, file := range []string{"[nf_tables]", "/lib/modules/6.1/nf-tables.ko.xz"} {
		name := ModuleName(file)
		if k.ModuleStart(name) != 0xffffffffc0a00000 || string(k.ModuleNotes(name)) != "note" {
			t.Errorf("%s is %s at %#x, with the note %q", file, name, k.ModuleStart(name), k.ModuleNotes(name))
		}
	}
	if image, err := k.VDSO(); err != nil || string(image) != "vdso" {
		t.Errorf("the vDSO is %q, %v", image, err)
	}
	if k.Uptime() != 90250*time.Millisecond {
		t.Errorf("up for %s", k.Uptime())
	}
}
