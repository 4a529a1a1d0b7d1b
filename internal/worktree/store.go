package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/git"
)

// storeConfig overrides what a user's own settings could do to the host's
// bookkeeping.
const storeConfig = `[core]
	repositoryFormatVersion = 1
	ignoreStat = false
	checkStat = default
	trustCtime = true
	splitIndex = false
	sparseCheckout = false
	untrackedCache = false
	safeCRLF = false
	looseCompression = 1
[checkout]
	workers = 0
[apply]
	whitespace = nowarn
	ignoreWhitespace = no
[gc]
	auto = 0
`

// inherited are the settings that say how a repository's files look on disk.
var inherited = []string{"autocrlf", "eol", "filemode", "symlinks", "ignorecase", "precomposeunicode", "excludesfile", "attributesfile"}

var quoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// store is a git directory of the host's own. It borrows the objects of the
// user's repository, so it is made at once, and nothing is ever added to theirs.
type store struct {
	dir string
	env environ.Env
	git *git.Repo
}

// createStore writes the few files that make a git directory, which is several
// times quicker than `git init` and `git config`. A nil source is a plain folder.
func createStore(ctx context.Context, env environ.Env, dir string, from *source) (*store, error) {
	files := map[string]string{"HEAD": "ref: refs/heads/main\n", "config": storeConfig, "objects/info/alternates": "", "refs/heads/.keep": ""}
	if from != nil {
		config := fmt.Sprintf("[extensions]\n\tobjectFormat = %s\n[lfs]\n\tstorage = \"%s\"\n[core]\n", from.format, quoted.Replace(filepath.Join(from.common, "lfs")))
		for _, key := range inherited {
			if value := from.git.Config("core." + key); value != "" {
				config += fmt.Sprintf("\t%s = \"%s\"\n", key, quoted.Replace(value))
			}
		}
		files["config"] += config
		files["objects/info/alternates"] = from.objects() + "\n"
		for _, name := range []string{"info/exclude", "info/attributes", "shallow"} {
			if text, err := os.ReadFile(filepath.Join(from.common, name)); err == nil {
				files[name] = string(text)
			}
		}
	}
	// No .gitattributes may pass text off as binary, and so keep it out of a diff.
	files["info/attributes"] += "\n* !diff\n"
	for name, text := range files {
		if err := writeFile(filepath.Join(dir, name), []byte(text)); err != nil {
			return nil, err
		}
	}
	if from != nil { // a new store names no program, so git's settings need no second reading
		return &store{dir: dir, env: env, git: from.git.With("GIT_DIR=" + dir)}, nil
	}
	return openStore(ctx, env, dir)
}

func openStore(ctx context.Context, env environ.Env, dir string) (*store, error) {
	repo, err := git.Open(ctx, env, dir, "GIT_DIR="+dir)
	return &store{dir: dir, env: env, git: repo}, err
}

// borrow makes the objects in these folders available too.
func (s *store) borrow(objects ...string) error {
	if len(objects) == 0 {
		return nil
	}
	path := filepath.Join(s.dir, "objects", "info", "alternates")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	lines := slices.Concat(strings.Split(string(text), "\n"), objects)
	slices.Sort(lines)
	return writeFile(path, []byte(strings.Join(slices.Compact(lines), "\n")+"\n"))
}

// index returns the named index of the store, over the files in dir.
func (s *store) index(name, dir string) index {
	path := filepath.Join(s.dir, name)
	return index{Repo: s.git.In(dir).With("GIT_INDEX_FILE=" + path), store: s, path: path, dir: dir}
}

// writeFile replaces a file at once, since a git that is running may read it.
func writeFile(path string, data []byte) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+".lock", data, 0o600)); err != nil {
		return err
	}
	return os.Rename(path+".lock", path)
}
