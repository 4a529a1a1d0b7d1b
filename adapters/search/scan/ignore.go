package scan

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"errandry/internal/git"
)

// ignoreFiles are read in each folder. A later one overrules an earlier one.
var ignoreFiles = []string{".gitignore", ".ignore"}

// rule is one line of an ignore file, with gitignore's meaning.
type rule struct {
	base     string // the folder that it speaks for, with a final slash
	glob     string
	suffix   string // the glob's literal end, which rules out most names cheaply
	anchored bool   // the glob is a path from base, not a name at any depth
	folders  bool   // it applies to folders only
	keep     bool   // it began with !
}

type rules []rule

// Braces mean nothing to git.
var literalBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

// with returns the rules followed by those of an ignore file.
func (rs rules) with(base string, file []byte) rules {
	rs = slices.Clip(rs)
	for line := range strings.Lines(string(file)) {
		line = strings.TrimRight(line, "\r\n")
		glob := strings.TrimRight(line, " ")
		if strings.HasSuffix(glob, `\`) && glob != line {
			glob += " "
		}
		if glob == "" || glob[0] == '#' {
			continue
		}
		r := rule{base: base}
		glob, r.keep = strings.CutPrefix(glob, "!")
		glob, r.folders = strings.CutSuffix(glob, "/")
		r.anchored = strings.Contains(glob, "/")
		if strings.HasSuffix(glob, "/**") {
			glob += "/*" // what is inside the folder, but not the folder itself
		}
		r.glob = literalBraces.Replace(strings.TrimPrefix(glob, "/"))
		r.suffix = r.glob[strings.LastIndexAny(r.glob, `*?]\/`)+1:]
		if doublestar.ValidatePattern(r.glob) {
			rs = append(rs, r)
		}
	}
	return rs
}

// ignore reports whether the last rule that fits an entry leaves it out.
func (rs rules) ignore(path, name string, folder bool) bool {
	for i := len(rs) - 1; i >= 0; i-- {
		r, subject := &rs[i], name
		if r.folders && !folder || !strings.HasSuffix(name, r.suffix) {
			continue
		}
		if r.anchored {
			subject = path[len(r.base):]
		}
		if doublestar.MatchUnvalidated(r.glob, subject) {
			return !r.keep
		}
	}
	return false
}

// inherited returns the rules that reach root from outside it: the user's own,
// the repository's exclude file, and those of the folders above root within
// the repository.
func inherited(root, userFile string) rules {
	top := cmp.Or(git.Root(root), root)
	var above []string
	for dir := root; dir != top; {
		dir = filepath.Dir(dir)
		above = append(above, dir)
	}
	rs := rules{}.with(slashed(top), readSmall(userFile)).with(slashed(top), readSmall(filepath.Join(top, ".git", "info", "exclude")))
	for _, dir := range slices.Backward(above) {
		for _, name := range ignoreFiles {
			rs = rs.with(slashed(dir), readSmall(filepath.Join(dir, name)))
		}
	}
	return rs
}

func readSmall(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > MaxFileSize {
		return nil
	}
	data, _ := os.ReadFile(path)
	return decode(data)
}

// slashed spells a folder with forward slashes, the last one included.
func slashed(dir string) string { return strings.TrimSuffix(filepath.ToSlash(dir), "/") + "/" }
