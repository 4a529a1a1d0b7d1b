package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"errandry/internal/testbed"
)

// layers go from the bottom up. A package may import only its own layer and those
// below. Packages that are
// not listed are plumbing, which any layer may use as long as that stays true
// of what it brings with it.
var layers = [][]string{
	{"registry"},
	{"adapters"},
	{"internal/tasks"},
	{"internal/store", "controllers"},
	{"internal/api", "internal/service"},
	{"mcpserver", "internal/daemon", "internal/httpapi", "internal/team", "internal/web", "internal/hooks"},
	{"cmd"},
}

// concrete packages are known only to wiring, and to their own kind.
var concrete = regexp.MustCompile(`^(adapters|controllers|internal/store)/`)

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool {
		return slices.ContainsFunc(layer, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
	})
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{if .Doc}}documented{{else}}bare{{end}} {{join .Deps " "}}`, "./...")
	list.Dir = testbed.Root()
	output, err := list.Output()
	testbed.Must(t, err)
	for line := range strings.Lines(string(output)) {
		words := strings.Fields(line)
		pkg := strings.TrimPrefix(words[0], "errandry/")
		if words[1] == "bare" && pkg != "e2e" {
			t.Errorf("%s has no package comment", pkg)
		}
		for _, dependency := range words[2:] {
			dependency, ours := strings.CutPrefix(dependency, "errandry/")
			switch {
			case !ours || layerOf(pkg) < 0:
			case layerOf(dependency) > layerOf(pkg):
				t.Errorf("%s depends on %s, which is in a layer above it", pkg, dependency)
			case concrete.MatchString(dependency) && !concrete.MatchString(pkg) && pkg != "cmd/errandry":
				t.Errorf("%s depends on %s, which only wiring may know", pkg, dependency)
			case dependency == "internal/testbed" || dependency == "internal/outside":
				t.Errorf("%s depends on %s, which is for tests", pkg, dependency)
			}
		}
	}
}

func TestTheLifecycleNamesNoAdapter(t *testing.T) {
	t.Parallel()
	names := regexp.MustCompile(`(?i)\b(codex|acp|vision|upstream)\b|"(script|search|builtin)"`)
	files, _ := filepath.Glob(filepath.Join(testbed.Root(), "internal", "tasks", "*.go"))
	equal(t, len(files) > 0, true)
	for _, file := range files {
		source, err := os.ReadFile(file)
		testbed.Must(t, err)
		if name := names.Find(source); name != nil {
			t.Errorf("%s names %s", file, name)
		}
	}
}
