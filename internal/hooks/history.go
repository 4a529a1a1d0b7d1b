package hooks

import (
	"context"
	"os"
	"slices"
	"strings"

	"errandry/internal/git"
	"errandry/registry"
)

// findHistory starts to watch the repository's reflogs, in which git notes each
// commit and push. Nothing is installed in the repository.
func (w *watcher) findHistory(ctx context.Context) {
	if !w.git {
		return
	}
	repo, err := git.Open(ctx, w.env, w.dir)
	if err != nil {
		return
	}
	if dir, err := repo.Line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir"); err == nil {
		w.history = newTree(dir, w.notices, func(dirs []string) []string {
			return slices.DeleteFunc(dirs, func(dir string) bool { return dir != "logs" && !strings.HasPrefix(dir, "logs/") })
		})
	}
}

// gitEvents reads what was added to one reflog.
func (w *watcher) gitEvents(ctx context.Context, c change) []event {
	log, err := os.ReadFile(w.history.absolute(c.path))
	if err != nil || int64(len(log)) < c.sizeBefore || strings.HasSuffix(c.path, ".lock") {
		return nil // the branch is gone, or its log is being pruned
	}
	events := parseReflog(c.path, string(log[c.sizeBefore:]))
	for i := range events {
		if events[i].at = c.at; events[i].Type == registry.GitCommit {
			events[i].Files = w.filesOf(ctx, events[i].Commit)
		}
	}
	return events
}

// parseReflog finds commits and pushes. Each line is "OLD NEW WHO WHEN", a tab,
// and what happened.
func parseReflog(path, lines string) (events []event) {
	branch, local := strings.CutPrefix(path, "logs/refs/heads/")
	tracked, remote := strings.CutPrefix(path, "logs/refs/remotes/")
	for line := range strings.Lines(lines) {
		hashes, what, _ := strings.Cut(strings.TrimSpace(line), "\t")
		fields := strings.Fields(hashes)
		verb, subject, _ := strings.Cut(what, ": ")
		switch {
		case len(fields) < 2 || strings.Trim(fields[1], "0123456789abcdef") != "":
		case verb == "Branch" || verb == "remote":
			events = nil // a rename brought its old entries along
		case local && (strings.HasPrefix(verb, "commit") || slices.Contains([]string{"cherry-pick", "revert", "am"}, verb) || strings.HasPrefix(subject, "Merge made")):
			events = append(events, event{Type: registry.GitCommit, Branch: branch, Commit: fields[1], Text: subject})
		case remote && what == "update by push":
			name, branch, _ := strings.Cut(tracked, "/")
			events = append(events, event{Type: registry.GitPush, Remote: name, Branch: branch, Commit: fields[1]})
		}
	}
	return events
}

func (w *watcher) filesOf(ctx context.Context, commit string) []string {
	repo, err := git.Open(ctx, w.env, w.dir)
	if err != nil {
		return nil
	}
	out, _ := repo.Run(ctx, "show", "--format=", "--name-only", "--no-renames", "--relative", "--first-parent", "-m", "-z", commit)
	return git.Fields(out)
}
