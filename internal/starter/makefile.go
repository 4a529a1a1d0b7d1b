package starter

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"errandry/internal/scrub"
)

// statements returns a Makefile's logical lines, less the bodies of its defines.
func statements(text string) []string {
	define := regexp.MustCompile(`(?ms)^ *(?:(?:export|override) +)*define\s.*?^\s*endef`)
	text = strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\r\n", "\n").Replace(text)
	return strings.Split(define.ReplaceAllString(text, ""), "\n")
}

func rules(file, text string, covers []string) (targets []Target) {
	// Pattern rules, special and computed targets, and assignments do not match.
	// Among prerequisites, an equals sign can only be inside a reference.
	const names, reference = `([\pL\pN_](?:[\pL\pN_./ \t-]|\\:)*?)`, `\$[({][^#]*[)}]`
	rule := regexp.MustCompile(`^ *` + names + `::?(?:(?:[^:=;#]|` + reference + `)(?:[^=;#]|` + reference + `)*)?([;#].*)?$`)
	command := []string{"make", "-f", path.Base(file)} // without -f, a GNUmakefile that no approval covers would win
	if dir := path.Dir(file); dir != "." {
		command = append(command, "-C", dir)
	}
	seen := map[string]bool{}
	var above []string
	for _, line := range statements(text) {
		if match := rule.FindStringSubmatch(line); match != nil {
			_, beside, _ := strings.Cut(match[2], "##")
			described := cmp.Or(scrub.Line(beside, 200), scrub.Line(strings.Join(above, " "), 200))
			for _, name := range strings.Fields(strings.ReplaceAll(match[1], `\:`, ":")) {
				if !seen[name] && usable(name) {
					targets = append(targets, Target{name, cmp.Or(described, "Runs make "+name), append(slices.Clip(command), name), covers})
				}
				seen[name] = true
			}
		}
		if comment := strings.Trim(line, "#-= \t"); strings.HasPrefix(line, "#") && comment != "" {
			above = append(above, comment)
		} else if !strings.HasPrefix(line, ".PHONY") {
			above = nil
		}
	}
	return targets
}

// withIncluded lists a Makefile, and the workspace's files that it includes by
// name or by glob, directly or through one another.
func withIncluded(workspace, makefile string) []string {
	include := regexp.MustCompile(`^ *[-s]?include[ \t]+([^#]+)`)
	covers := []string{makefile}
	for files := []string{makefile}; len(files) > 0; files = files[1:] {
		text, _ := read(filepath.Join(workspace, files[0])) // one that is made later includes nothing yet
		for _, line := range statements(string(text)) {
			match := include.FindStringSubmatch(line)
			if match == nil {
				continue
			}
			for _, name := range strings.Fields(match[1]) {
				glob := path.Join(path.Dir(makefile), name) // make looks from its own folder, not the including file's
				if !strings.ContainsAny(name, "$()") && !path.IsAbs(name) && filepath.IsLocal(glob) && doublestar.ValidatePattern(glob) && !slices.Contains(covers, glob) {
					found, _ := fs.Glob(os.DirFS(workspace), glob)
					covers, files = append(covers, glob), append(files, found...)
				}
			}
		}
	}
	return covers
}
