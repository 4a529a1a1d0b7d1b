package agent

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"errandry/adapters"
	"errandry/internal/fault"
)

// IncludeFile names the ignored files that a worktree also gets. Those tend to
// be secrets, so it counts only once a person has trusted this version of it.
const IncludeFile = ".worktreeinclude"

const maxIncludeFile = 64 << 10

// Included returns the patterns of the repository's IncludeFile, and what
// trusting them grants. It is fault.NotFound if there is no such file.
func Included(scope *adapters.Scope) ([]byte, adapters.Consent, error) {
	top := root(scope)
	path := filepath.Join(top, IncludeFile)
	info, err := os.Stat(path)
	if top == "" || err != nil || !info.Mode().IsRegular() {
		return nil, adapters.Consent{}, fault.New(fault.NotFound, "the workspace's repository has no %s", IncludeFile)
	}
	if info.Size() > maxIncludeFile {
		return nil, adapters.Consent{}, fault.New(fault.TooLarge, "%s is over %d KiB; name folders, not each file", path, maxIncludeFile>>10)
	}
	patterns, err := os.ReadFile(path)
	return patterns, adapters.Consent{
		Required: true, Summary: "Give coding agents the ignored files that " + IncludeFile + " names",
		Detail: string(patterns), Origin: "project, " + path,
		Subject: "file:" + IncludeFile, Version: fmt.Sprintf("%x", sha256.Sum256(patterns)),
	}, err
}
