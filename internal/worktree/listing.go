package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	for _, path := range slices.Sorted(maps.Keys(nested)) {
		if err := found.addNested(ctx, env, dir, path); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// stamp digests the listing, so that an equal one need not be staged again.
func (l *listing) stamp(dir string) string {
	hash := sha256.New()
	for _, file := range l.known {
		_, _ = io.WriteString(hash, file.modeAndID+file.path+"\x00")
	}
	for _, path := range l.unknown {
		_, _ = io.WriteString(hash, path+"\x00")
		if info, err := os.Lstat(filepath.Join(dir, path)); err == nil {
			_, _ = fmt.Fprintln(hash, info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (l *listing) addNested(ctx context.Context, env environ.Env, dir, path string) error {
	root := filepath.Join(dir, path)
	if !git.IsRoot(root) || (folders{}).inTheWay(dir, path+"/.git") != "" {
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
