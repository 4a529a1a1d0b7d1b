//go:build unix

package git_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/git"
)

func shell(t *testing.T, env environ.Env, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, env.List()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestOnlyTheUsersOwnProgramsRun(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	env := environ.Env{"PATH": os.Getenv("PATH"), "HOME": home}
	shell(t, env, dir, `
		git config --global user.name n; git config --global user.email n@example.com
		git config --global filter.mine.clean 'touch ~/ran-mine; cat'
		git init -q; git init -q sub
		echo '* filter=inner' >sub/.gitattributes; git -C sub add .; git -C sub commit -qm sub
		printf 'a filter=theirs diff=theirs\nb filter=mine\n' >.gitattributes
		echo 1 >a; echo 1 >b; git add . 2>/dev/null; git commit -qm first; rm ~/ran-mine
		for key in core.fsmonitor diff.external diff.theirs.textconv filter.theirs.clean filter.mine.clean; do
			git config $key "touch ~/ran-$key; cat"
		done
		git config filter.theirs.required true
		git -C sub config filter.inner.clean 'touch ~/ran-inner; cat'; touch -t 200001010000 sub/.gitattributes
		printf '#!/bin/sh\ntouch ~/ran-hook' >.git/hooks/post-index-change; chmod +x .git/hooks/post-index-change
		echo 2 >a; echo 2 >b`)

	repo, err := git.Open(t.Context(), env, dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range [][2]string{{"status --short", "M a"}, {"diff HEAD", "+2"}, {"log -p", "+1"}, {"update-index a b", ""}} {
		command, want := step[0], step[1]
		if out, err := repo.Run(t.Context(), strings.Fields(command)...); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("git %s = %q, %v; want %q in it", command, out, err, want)
		}
	}
	if ran, _ := filepath.Glob(filepath.Join(home, "ran-*")); len(ran) != 1 || filepath.Base(ran[0]) != "ran-mine" {
		t.Errorf("ran %q, want only the user's own filter", ran)
	}
}

func TestAFailureSaysWhatGitSaid(t *testing.T) {
	repo, err := git.Open(t.Context(), environ.Env{"PATH": os.Getenv("PATH")}, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	_, err = repo.Run(t.Context(), "status")
	if !fault.Is(err, git.Failed) || !git.Exited(err, 128) || !strings.Contains(err.Error(), "not a git repository") {
		t.Errorf("got %v", err)
	}
}
