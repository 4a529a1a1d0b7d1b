package hooks

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"errandry/registry"
)

func TestPatternsReadAsInAGitignore(t *testing.T) {
	files := []string{"a.go", "src/b.go", "src/api/c.ts", "vendor/d.go", "tools/vendor/e.go", "tools/src"}
	for patterns, want := range map[string]string{
		"*.go !vendor/":       "a.go src/b.go",
		"*.go !/vendor/":      "a.go src/b.go tools/vendor/e.go",
		"src":                 "src/b.go src/api/c.ts tools/src",
		"src/":                "src/b.go src/api/c.ts",
		"./src/api":           "src/api/c.ts",
		"/*.go":               "a.go",
		"src/**/*.{go,ts}":    "src/b.go src/api/c.ts",
		"!*.go src/b.go":      "src/b.go src/api/c.ts tools/src",
		"tools/** !**/vendor": "tools/src",
	} {
		got, _ := narrow(&registry.Hook{Patterns: strings.Fields(patterns)}, event{Files: files})
		if !slices.Equal(got.Files, strings.Fields(want)) {
			t.Errorf("%s: got %q, want %s", patterns, got.Files, want)
		}
	}
}

// A glob's negation selects exactly the files that the glob does not, and
// whatever selects a name selects what is in a folder of that name.
func FuzzPatterns(f *testing.F) {
	f.Add("src/**/*.{go,ts}", "src/a/b.go")
	f.Add("vendor/", "tools/vendor/é x")
	f.Add(`./[a-c]?\*`, "ab*")
	f.Fuzz(func(t *testing.T, glob, file string) {
		if !doublestar.ValidatePattern(glob) || glob != strings.Trim(strings.TrimSpace(glob), "!") || !fs.ValidPath(file) || strings.Count(glob, "{") > 4 {
			return
		}
		selected := selects([]string{glob}, file, fitsFile)
		if selects([]string{"!" + glob}, file, fitsFile) == selected {
			t.Errorf("%q and its negation agree on %q", glob, file)
		}
		if selected && !selects([]string{glob}, file+"/inside", fitsFile) {
			t.Errorf("%q selects %q, and not what is in it", glob, file)
		}
	})
}
