package hooks

import (
	"regexp"
	"testing"
)

// A reflog is the project's to write, and its hashes become arguments of git.
func FuzzReflog(f *testing.F) {
	f.Add("0000 1a2b N <n@example.com> 1 +0000\tcommit (initial): Add: a\n1a2b --output=x N\tcommit: b\n")
	f.Add("1a2b 3c4d N <n@example.com> 1 +0000\tupdate by push\n\tBranch: renamed")
	hash := regexp.MustCompile(`^[0-9a-f]+$`)
	f.Fuzz(func(t *testing.T, lines string) {
		for _, path := range []string{"logs/refs/heads/a/b", "logs/refs/remotes/origin/a/b", "logs/HEAD"} {
			for _, e := range parseReflog(path, lines) {
				if !hash.MatchString(e.Commit) || e.Branch != "a/b" {
					t.Errorf("%s gives %+v", path, e)
				}
			}
		}
	})
}
