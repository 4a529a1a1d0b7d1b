package upstream

import (
	"regexp"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/fault"
)

// Entries are pasted from other clients, and each spells variables its own way.
// A spelling that went unrecognised would reach the server as if it were the key.
var (
	// ${env:VAR} is Cursor's and VS Code's, and ${VAR:-default} is Claude Code's.
	reference = regexp.MustCompile(`\$\{(?:env:)?([A-Za-z_]\w*)(:-[^}]*)?\}`)
	// $VAR is Gemini CLI's. Only a whole value counts, since a password may hold a $.
	bare = regexp.MustCompile(`^(Bearer )?\$([A-Z_][A-Z0-9_]*)$`)
)

// Variables names those that the text refers to in braces, in any client's spelling.
func Variables(text string) []string {
	return environ.Names(reference.ReplaceAllString(text, "$${$1}"))
}

func braced(values map[string]string) map[string]string {
	out := map[string]string{}
	for name, value := range values {
		out[name] = bare.ReplaceAllString(value, "$1$${$2}")
	}
	return out
}

func expandPasted(env environ.Env, text string) (string, error) {
	if strings.Contains(text, "${input:") {
		return "", fault.New(fault.InvalidConfig, "only VS Code can ask for an ${input:…}; write ${VAR}, and set that variable")
	}
	return env.ExpandPath(reference.ReplaceAllStringFunc(text, func(written string) string {
		parts := reference.FindStringSubmatch(written)
		if fallback, given := strings.CutPrefix(parts[2], ":-"); given && env[parts[1]] == "" {
			return fallback
		}
		return "${" + parts[1] + "}"
	}))
}
