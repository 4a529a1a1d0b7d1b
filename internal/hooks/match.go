package hooks

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"errandry/registry"
)

// narrow returns the event with only the files that the hook is about, and
// whether the hook fires for it.
func narrow(hook *registry.Hook, e event) (event, bool) {
	if e.Type != hook.When || !selects(hook.Branches, e.Branch, doublestar.MatchUnvalidated) || len(hook.States) > 0 && !slices.Contains(hook.States, string(e.State)) {
		return e, false
	}
	e.Files = slices.DeleteFunc(slices.Clone(e.Files), func(file string) bool { return !selects(hook.Patterns, file, fitsFile) })
	return e, len(e.Files) > 0 || len(hook.Patterns) == 0
}

// selects lets the last glob that fits decide. One with ! excludes.
func selects(globs []string, name string, fits func(glob, name string) bool) bool {
	selected := len(globs) == 0
	for i, glob := range globs {
		glob, excludes := strings.CutPrefix(strings.TrimSpace(glob), "!")
		if fits(glob, name) {
			selected = !excludes
		} else if i == 0 {
			selected = excludes // a list that starts by excluding starts from everything
		}
	}
	return selected
}

// fitsFile reads a glob as a .gitignore would: a slash at its start or in its
// middle ties it to the root, and a folder stands for all that is in it.
func fitsFile(glob, file string) bool {
	glob, foldersOnly := strings.CutSuffix(glob, "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
	return !foldersOnly && doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**/*", file)
}
