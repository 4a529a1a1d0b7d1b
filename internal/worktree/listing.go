package worktree

import (
	"context"
	"path/filepath"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/git"
)

const gitlink = "160000"

// listing is a folder's present files, less the ignored ones. Submodules and
// other nested repositories count as plain folders, so that an agent has their
// files, and its edits there are seen and applied like any other.
type listing struct {
	known   []entry  // as a repository's index has them
	unknown []string // may differ from that, or be missing, so they have to be read
	objects []string // where the nested repositories keep what they know
}

type entry struct{ modeAndID, path string }

// list lists dir through git's view of it. Without all, it leaves out the files
// that match the index.
func list(ctx context.Context, env environ.Env, repo *git.Repo, dir string, all bool) (*listing, error) {
	args := []string{"ls-files", "-z", "-v", "--modified", "--others", "--exclude-standard"}
	if all {
		args = append(args, "--stage")
	}
	out, err := repo.Run(ctx, args...)
	if err != nil {
		return nil, err
	}
	found, nested := &listing{}, map[string]bool{}
	for _, line := range git.Fields(out) {
		tag, staged, path := line[0], "", line[2:]
		if all && tag != '?' {
			staged, path, _ = strings.Cut(path, "\t")
		}
		if strings.HasPrefix(staged, gitlink) || strings.HasSuffix(path, "/") {
			nested[strings.TrimSuffix(path, "/")] = true
			continue
		}
		if modeAndID, merged := strings.CutSuffix(staged, " 0"); merged && tag != 'C' {
			found.known = append(found.known, entry{modeAndID, path})
		}
		// Every other tag is changed, new, unmerged, or one that git was told not to look at.
		if tag != 'H' {
			found.unknown = append(found.unknown, path)
		}
	}
	for path := range nested {
		if err := found.addNested(ctx, env, dir, path); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (l *listing) addNested(ctx context.Context, env environ.Env, dir, path string) error {
	root := filepath.Join(dir, path)
	if !isRepository(root) || (folders{}).inTheWay(dir, path+"/.git") != "" {
		return nil // a submodule that is not checked out
	}
	from, err := openSource(ctx, env, root, "HEAD")
	if err != nil {
		return err
	}
	inner, err := list(ctx, env, from.git, root, true)
	if err != nil {
		return err
	}
	for _, known := range inner.known {
		l.known = append(l.known, entry{known.modeAndID, path + "/" + known.path})
	}
	for _, unknown := range inner.unknown {
		l.unknown = append(l.unknown, path+"/"+unknown)
	}
	l.objects = append(append(l.objects, from.objects()), inner.objects...)
	return nil
}
