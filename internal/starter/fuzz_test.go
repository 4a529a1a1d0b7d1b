package starter

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

func FuzzRules(f *testing.F) {
	f.Add("include a.mk ../b\n# About\na db\\:reset ../x: b $(c:d=e) ## it\r\n\tc\ndefine X\ny:\nendef\n")
	f.Add("0 .:0")
	f.Fuzz(func(t *testing.T, makefile string) { checkBlocks(t, rules("Makefile", makefile, nil)) })
}

func FuzzScripts(f *testing.F) {
	f.Add(`{"scripts": {"build:prod": "a: \"b\" #c", "--help": "x", "../null": "\ud83d\u2028", "n": 1, "\u007f": "x"}}`)
	f.Fuzz(func(t *testing.T, manifest string) {
		targets, _ := scripts("", "package.json", []byte(manifest))
		checkBlocks(t, targets)
	})
}

// checkBlocks holds that no target is an option, lands elsewhere, or is spelled
// so that its manifest runs something else.
func checkBlocks(t *testing.T, targets []Target) {
	t.Helper()
	for _, target := range targets {
		blocks, err := Blocks(targets, []string{target.Name})
		if strings.HasPrefix(target.Name, "-") || err != nil || filepath.Dir(blocks[0].Path) != "actionblocks" {
			t.Fatalf("the target %q gives %+v, %v", target.Name, blocks, err)
		}
		var manifest struct{ Command []string }
		if err := yaml.Unmarshal(blocks[0].files["actionblock.yaml"], &manifest); err != nil || !slices.Equal(manifest.Command, target.Command) {
			t.Fatalf("the target %q would run %q: %v", target.Name, manifest.Command, err)
		}
	}
}
