package starter

import (
	"path/filepath"
	"strings"
	"testing"
)

// No Makefile can make a target an option of make, or a block land elsewhere.
func FuzzRules(f *testing.F) {
	f.Add("include a.mk ../b\n# About\na db\\:reset ../x: b ## it\r\n\tc\ndefine X\ny:\nendef\n")
	f.Add("0 .:0")
	f.Fuzz(func(t *testing.T, makefile string) {
		targets := rules("Makefile", makefile)
		for _, target := range targets {
			blocks, err := Blocks(targets, []string{target.Name})
			if strings.HasPrefix(target.Name, "-") || err != nil || filepath.Dir(blocks[0].Path) != "actionblocks" {
				t.Errorf("the target %q gives %+v, %v", target.Name, blocks, err)
			}
		}
	})
}
