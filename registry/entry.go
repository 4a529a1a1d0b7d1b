package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// defaultEntries are tried in turn where a manifest names no entry point.
var defaultEntries = []string{"index.js", "main.py", "run.sh", "dist/index.js", skillFile, "skill.md"}

// entry returns the file that the manifest runs. Errors are a *Problem.
func (m *Manifest) entry(named string) (string, error) {
	if named == "" {
		for _, name := range defaultEntries {
			if _, err := os.Lstat(filepath.Join(m.Dir, name)); err == nil {
				return m.entry(name)
			}
		}
		return "", &Problem{Message: "there is nothing to run", Hint: "set entryPoint or command, or add index.js, main.py or run.sh"}
	}
	path := filepath.Join(m.Dir, named)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", &Problem{Message: fmt.Sprintf("the entry point %s is missing", named), Hint: "write or build it, or correct entryPoint"}
	}
	return path, nil
}

// within reports whether a path lies in a folder, going by their names alone.
func within(dir, path string) bool {
	return dir != "" && (path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator))+string(filepath.Separator)))
}
