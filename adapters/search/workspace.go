package search

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"errandry/adapters"
	"errandry/adapters/search/scan"
	"errandry/internal/fault"
)

// workspace searches the caller's own files.
type workspace struct{ scope *adapters.Scope }

func (w workspace) Search(ctx context.Context, query Query) (Found, error) {
	root, env := resolved(w.scope.Workspace.Dir), w.scope.Env
	result, err := scan.Search(ctx, scan.Request{
		Root: root, Query: query.Text, Limit: query.Limit, Exclude: w.private(),
		UserIgnore: filepath.Join(cmp.Or(env["XDG_CONFIG_HOME"], filepath.Join(env["HOME"], ".config")), "git", "ignore"),
	})
	if err != nil {
		return Found{}, fault.New(fault.Unavailable, "cannot read %s: %w; check that the folder is still there", root, err)
	}
	var found Found
	for _, match := range result.Matches {
		place := fmt.Sprintf("%s:%d", match.Path, match.Line)
		found.Hits = append(found.Hits, Hit{Title: match.Path, URL: place, Snippet: match.Text, EvidenceRef: reference(place, match.Text)})
	}
	if skipped := result.Skipped; len(skipped) > 0 {
		found.Note = fmt.Sprintf("Not searched, being unreadable, over %d MiB or over %d folders deep (%d in all): %s",
			scan.MaxFileSize>>20, scan.MaxDepth, len(skipped), strings.Join(skipped[:min(len(skipped), 3)], ", "))
	}
	return found, nil
}

// private lists what may lie inside the workspace and is known to hold secrets.
func (w workspace) private() []string {
	home := resolved(w.scope.Home)
	paths := []string{home, resolved(filepath.Join(home, "config.yaml")), resolved(filepath.Join(home, "config.yml"))}
	for _, secret := range w.scope.Snapshot.Config.Secrets {
		file, _ := w.scope.Env.ExpandPath(secret.File)
		if !filepath.IsAbs(file) {
			file = filepath.Join(w.scope.Home, file)
		}
		paths = append(paths, resolved(file))
	}
	return paths
}

// resolved spells a path without links, so that two spellings compare equal.
func resolved(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	return cmp.Or(target, path)
}
