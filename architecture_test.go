// Package hwprof_test holds the tree to what ARCHITECTURE.md says of it.
package hwprof_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/hwprof/hwprof/"

// stages is the import order: a package imports only its own stage and earlier ones.
var stages = []string{
	"base", "sampler/record", "machine", "sampler/event", "input", "sampler", "object", "symbolize",
	"collect", "profile", "counts", "topdown", "analyze", "show", "run", "cmd",
}

// within reports whether a package, named without "internal/", is in one of the folders.
func within(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
}

// stageOf returns the index of a package's stage, or -1.
func stageOf(pkg string) int {
	return slices.IndexFunc(stages, func(stage string) bool { return within(pkg, stage) })
}

// brokenRule returns the rule that forbids an import, or "".
func brokenRule(from, to string) string {
	switch {
	case within(to, "testkit"):
		return "only tests import testkit"
	case to == "sampler/counter":
		return "nothing imports sampler/counter"
	case to == "collect/account" && from == "sampler/counter":
		return ""
	case stageOf(to) > stageOf(from):
		return "a package imports only its own stage and earlier ones"
	case within(from, "object") && !within(to, "base", "machine", "object"):
		return "object imports only base and machine"
	case to == "sampler" && !within(from, "sampler/counter", "run", "cmd"):
		return "only run, cmd and sampler/counter import sampler"
	case within(to, "input") && !within(from, "input", "sampler", "run", "cmd"):
		return "only sampler, run and cmd import input"
	case within(to, "collect") && !within(from, "collect", "profile", "run"):
		return "only profile and run import collect"
	case from == "profile" && within(to, "collect/unwind", "collect/addrspace"):
		return "profile imports neither unwind nor addrspace"
	}
	return ""
}

// A sourceFile is a Go file of the product, for any system.
type sourceFile struct {
	path, pkg string
	syntax    *ast.File
}

func productFiles(t *testing.T) (files []sourceFile) {
	t.Helper()
	notProduct := []string{".git", "testdata", "testkit", "examples", "e2e", "bench"}
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(notProduct, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		files = append(files, sourceFile{name, strings.TrimPrefix(path.Dir(name), "internal/"), syntax})
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

func TestImportsFollowTheRule(t *testing.T) {
	for _, file := range productFiles(t) {
		if stageOf(file.pkg) < 0 {
			t.Errorf("%s is in no stage", file.path)
		}
		for _, spec := range file.syntax.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			rule := brokenRule(file.pkg, strings.TrimPrefix(imported, "internal/"))
			if ours && rule != "" {
				t.Errorf("%s imports %s, but %s", file.path, imported, rule)
			}
		}
	}
}

// Other code is handed an fs.FS, so that a test can stand in any machine.
func TestOnlyMachineAndLocateOpenProcAndSys(t *testing.T) {
	kernelPath := regexp.MustCompile(`^/(proc|sys)(/|$)`)
	for _, file := range productFiles(t) {
		if within(file.pkg, "machine", "object/locate") {
			continue
		}
		ast.Inspect(file.syntax, func(node ast.Node) bool {
			call, ok := node.(*ast.CallExpr)
			if !ok || !opensFiles(call) {
				return true
			}
			for inner := range ast.Preorder(call) {
				if literal, ok := inner.(*ast.BasicLit); ok {
					text, _ := strconv.Unquote(literal.Value)
					if kernelPath.MatchString(text) {
						t.Errorf("%s opens %s itself", file.path, text)
					}
				}
			}
			return true
		})
	}
}

// opensFiles reports whether a call is to a package that takes paths, and is not the making of an fs.FS.
func opensFiles(call *ast.CallExpr) bool {
	function, ok := call.Fun.(*ast.SelectorExpr)
	if !ok || function.Sel.Name == "DirFS" {
		return false
	}
	pkg, ok := function.X.(*ast.Ident)
	return ok && slices.Contains([]string{"os", "unix", "syscall", "filepath"}, pkg.Name)
}

func TestArchitecturePageDescribesTheTree(t *testing.T) {
	content, err := os.ReadFile("ARCHITECTURE.md")
	if err != nil {
		t.Fatal(err)
	}
	page, files := string(content), productFiles(t)
	if !strings.Contains(strings.Join(strings.Fields(page), " "), strings.Join(stages, " < ")) {
		t.Error("the page has another import order than this test")
	}
	var packages []string
	for _, file := range files {
		packages = append(packages, file.pkg)
	}
	slices.Sort(packages)
	for _, pkg := range slices.Compact(packages) {
		if !regexp.MustCompile("[`/]" + path.Base(pkg) + "`").MatchString(page) {
			t.Errorf("the page does not name package %s", pkg)
		}
	}
	// The page cites code as `folder/file.go`, followed by a name in it: (`Name`).
	citations := regexp.MustCompile("`([\\w/]+/\\w+\\.go)`(?:\\s+\\(`(\\w+)`\\))?").FindAllStringSubmatch(page, -1)
	if len(citations) == 0 {
		t.Error("the page cites no file")
	}
	for _, cited := range citations {
		source, err := os.ReadFile(cited[1])
		if err != nil {
			source, err = os.ReadFile(filepath.Join("internal", cited[1]))
		}
		declaration := regexp.MustCompile(`(?m)^(func|type|var|const) (\(.*?\) )?` + cited[2] + `\b`)
		if err != nil || cited[2] != "" && !declaration.Match(source) {
			t.Errorf("the page cites %s, which does not exist", cited[0])
		}
	}
}
