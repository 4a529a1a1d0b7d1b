package worktree

import (
	"context"
	"path/filepath"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/git"
)

// source is the user's repository. It is only ever read.
type source struct {
	git    *git.Repo
	common string // its .git folder
	format string // sha1 or sha256
	head   string // empty before the first commit
}

// openSource reads the repository whose top is root, at HEAD or another ref.
func openSource(ctx context.Context, env environ.Env, root, ref string) (*source, error) {
	repo, err := git.Open(ctx, env, root, "GIT_WORK_TREE="+root, "GIT_CEILING_DIRECTORIES="+filepath.Dir(root))
	if err != nil {
		return nil, err
	}
	out, err := repo.Line(ctx, "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir",
		"--quiet", "--verify", "--end-of-options", ref+"^{commit}")
	switch unknown := git.Exited(err, 1); {
	case unknown && ref != "HEAD":
		return nil, fault.New(fault.InvalidInput, "base %q is not a branch, tag or commit of %s", ref, root)
	case err != nil && !unknown:
		return nil, err
	}
	lines := append(strings.Split(out, "\n"), "", "")
	if !filepath.IsAbs(lines[1]) {
		return nil, fault.New(fault.NotInstalled, "this git is too old; install git 2.34 or later")
	}
	return &source{git: repo, format: lines[0], common: lines[1], head: lines[2]}, nil
}

func (s *source) objects() string { return filepath.Join(s.common, "objects") }
