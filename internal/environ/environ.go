// Package environ holds one client's environment. It lives in memory only,
// and children get just the part of it that they need.
package environ

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"errandry/internal/fault"
)

// Env maps variable names to values.
type Env map[string]string

// basics are the variables that programs need to run at all. None is a secret.
var basics = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE",
	"SSL_CERT_FILE", "SSL_CERT_DIR",
	"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP",
}

var reference = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)

// Current returns this process's environment.
func Current() Env {
	env := Env{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if runtime.GOOS == "windows" {
			name = strings.ToUpper(name)
		}
		env[name] = value
	}
	return env
}

// Minimal returns a new Env with the basics and the named variables.
func (e Env) Minimal(names ...string) Env {
	out := Env{}
	for _, name := range slices.Concat(basics, names) {
		if value, ok := e[name]; ok {
			out[name] = value
		}
	}
	return out
}

// List returns sorted NAME=value pairs. It is never nil, since os/exec takes
// nil to mean "inherit everything".
func (e Env) List() []string {
	list := make([]string, 0, len(e))
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}

// Expand replaces each ${VAR} in text. A variable that is not set is an error.
func (e Env) Expand(text string) (string, error) {
	for _, name := range Names(text) {
		if _, ok := e[name]; !ok {
			return "", fault.New(fault.InvalidConfig, "${%s} is not set; set it in the environment of the client that starts Errandry", name)
		}
	}
	return reference.ReplaceAllStringFunc(text, func(ref string) string { return e[ref[2:len(ref)-1]] }), nil
}

// Names lists the variables that the texts refer to as ${VAR}.
func Names(texts ...string) []string {
	var names []string
	for _, text := range texts {
		for _, match := range reference.FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
	}
	return names
}

// LookPath finds a program on this environment's PATH. Relative entries are
// skipped: they would resolve inside a project that nobody has trusted yet.
func (e Env) LookPath(program string) (string, error) {
	dirs := filepath.SplitList(e["PATH"])
	if filepath.IsAbs(program) {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		if path := filepath.Join(dir, program); filepath.IsAbs(path) {
			if found, err := exec.LookPath(path); err == nil {
				return found, nil
			}
		}
	}
	return "", fault.New(fault.NotInstalled, "%s was not found; install it, or add its folder to the client's PATH", program)
}
