// Package outside finds the programs and data that tests and benchmarks need
// but that the repository does not hold. `.ci/install` installs the programs.
package outside

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// T is the part of testing.TB that this package uses.
type T interface {
	Helper()
	Skipf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Tools returns a path inside the folder that `.ci/install` fills.
func Tools(elem ...string) string {
	root := os.Getenv("ERRANDRY_TOOLS")
	if root == "" {
		home, _ := os.UserHomeDir()
		root = filepath.Join(home, ".cache", "errandry-tools")
	}
	return filepath.Join(append([]string{root}, elem...)...)
}

// Program returns a program's path, preferring the pinned installation to PATH.
func Program(t T, name string) string {
	t.Helper()
	patterns := []string{
		Tools("npm", "node_modules", "@openai", "codex-*", "vendor", "*", "bin", name), // native, without npm's launcher
		Tools("npm", "node_modules", ".bin", name),
		Tools("conda", "bin", name),
		Tools("python", "bin", name),
		filepath.Join("/usr/lib/postgresql/*/bin", name),
	}
	for _, pattern := range patterns {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return found[0]
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not installed; run .ci/install")
	}
	return path
}

// Installed is Tools for a path that must exist.
func Installed(t T, elem ...string) string {
	t.Helper()
	return existing(t, Tools(elem...), "run .ci/install")
}

// Data returns a path inside $ERRANDRY_TESTDATA, which holds files that others
// made. They cannot be installed, so a test without them skips even in CI.
func Data(t T, elem ...string) string {
	t.Helper()
	root := os.Getenv("ERRANDRY_TESTDATA")
	if root == "" {
		t.Skipf("needs %s: set ERRANDRY_TESTDATA (see CONTRIBUTING.md)", strings.Join(elem, "/"))
	}
	return existing(t, filepath.Join(append([]string{root}, elem...)...), "check ERRANDRY_TESTDATA")
}

func existing(t T, path, fix string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		Missing(t, path+" is missing; "+fix)
	}
	return path
}

// Missing skips the test and says why, or fails it under CI=true.
func Missing(t T, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s", why)
	}
	t.Skipf("%s", why)
}
