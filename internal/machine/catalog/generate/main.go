// Generate writes the catalog's tables from Linux's source, libpfm4, and the vendors' event files for the
// CPUs that are newer than those. It takes facts alone: no description is copied. Run it with go generate,
// on Debian with linux-source-6.12, libpfm4-dev and gcc installed. vendors.go says where the files come from.
package main

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/catalog"
)

// A model is one row of the index of CPUs.
type model struct {
	name, id, pattern string
	events            []catalog.Event
}

func (m model) cpu() catalog.CPU { return catalog.CPU{Name: m.name, ID: m.id} }

// pmus returns the values that the PMU of the model's events takes.
func (m model) pmus() []string {
	hybrid := m.cpu().HybridPMUs()
	if hybrid == nil {
		return []string{""}
	}
	return hybrid
}

func main() {
	log.SetFlags(0)
	linux := flag.String("linux", "/usr/src/linux-source-6.12.tar.xz", "Linux's source: a folder or a tar archive")
	dumper := flag.String("pfmdump", "../../../testdata/pfmdump.c", "the C program that prints libpfm4's tables")
	vendors := flag.String("vendors", "../../../../shared/vendor-events", "the folder with the vendors' event files, in intel/ and arm/")
	out := flag.String("o", "tables", "the folder to write to")
	flag.Parse()
	if err := generate(*linux, *vendors, *dumper, *out); err != nil {
		log.Fatal("generate: ", err)
	}
}

func generate(linux, vendors, dumper, out string) error {
	scratch, err := os.MkdirTemp("", "catalog")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if strings.Contains(filepath.Base(linux), ".tar") {
		if _, err := output(exec.Command("tar", "-xf", linux, "-C", scratch, "--strip-components=1", "--wildcards", "*/"+tablesDir, "*/"+driversDir)); err != nil {
			return err
		}
		linux = scratch
	}
	models, standard, err := kernelModels(linux)
	if err != nil {
		return err
	}
	if models, err = addNewerModels(models, vendors); err != nil {
		return err
	}
	older, err := libpfmModels(linux, dumper, scratch)
	if err != nil {
		return err
	}
	var index strings.Builder
	for _, m := range append(models, older...) {
		generics, err := genericCodes(linux, m)
		if err != nil {
			return err
		}
		if err := writeTable(out, m.name, append(m.events, generics...)); err != nil {
			return err
		}
		fmt.Fprintf(&index, "%s\t%s\t%s\n", m.name, m.id, m.pattern)
	}
	if err := writeTable(out, catalog.ArmStandard, standard); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, "cpus.tsv"), []byte(index.String()), 0o644)
}

func writeTable(dir, name string, events []catalog.Event) error {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	for _, e := range events {
		if e.Unusable != nil {
			return fmt.Errorf("%s of %s: %w", e.Name, name, e.Unusable)
		}
		fmt.Fprint(w, e.Row())
	}
	if err := w.Close(); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name+".tsv.gz"), packed.Bytes(), 0o644)
}

func output(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return string(out), nil
}
