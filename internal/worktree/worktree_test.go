//go:build unix

package worktree_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/worktree"
)

// project is a user's repository, with a place for its worktrees.
type project struct {
	*testing.T
	env         environ.Env
	root, trees string
}

func newProject(t *testing.T, script string) *project {
	t.Parallel()
	home := t.TempDir()
	p := &project{t, environ.Env{"PATH": os.Getenv("PATH"), "HOME": home}, filepath.Join(home, "mon projet é"), filepath.Join(home, "trees")}
	p.sh(home, `printf '[user]\nname=n\nemail=n@example.com\n[protocol "file"]\nallow=always\n' >.gitconfig; git init -qb main "mon projet é"`)
	p.sh(p.root, script)
	return p
}

func (p *project) sh(dir, script string) string {
	p.Helper()
	cmd := exec.Command("sh", "-ec", "commit() { git add -A; git commit -qm c; }\n"+script)
	cmd.Dir, cmd.Env = dir, p.env.List()
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (p *project) expect(dir, script, want string) {
	p.Helper()
	if diff := cmp.Diff(want, p.sh(dir, script)); diff != "" {
		p.Errorf("%s (-want +got):\n%s", script, diff)
	}
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// edit makes a worktree and runs a script in it.
func (p *project) edit(name, script string) *worktree.Worktree {
	p.Helper()
	w, err := worktree.Create(p.Context(), p.env, filepath.Join(p.trees, name), p.root, "")
	p.must(err)
	p.sh(w.Dir, script)
	return w
}

func (p *project) changes(w interface {
	Changes(context.Context) (*worktree.Changes, error)
}, want string) *worktree.Changes {
	p.Helper()
	changes, err := w.Changes(p.Context())
	p.must(err)
	var got []string
	for _, file := range changes.Files {
		got = append(got, file.Status+" "+file.Path)
	}
	if strings.Join(got, ", ") != want {
		p.Errorf("changes are %q, want %q", strings.Join(got, ", "), want)
	}
	return changes
}

func (p *project) apply(trees ...*worktree.Worktree) error {
	var patches []worktree.Patch
	for _, w := range trees {
		changes, err := w.Changes(p.Context())
		p.must(err)
		patches = append(patches, worktree.Patch{Data: changes.Patch, Objects: w.Objects()})
	}
	_, err := worktree.Apply(p.Context(), p.env, p.root, patches...)
	return err
}

const (
	everyFile = `find . -name .git -prune -o -type f -exec cksum {} + | sort -k3; find . -name .git -prune -o \( -type l -o -type f -perm -100 \) -print | sort`
	gitFolder = `find .git -type f -exec cksum {} + | sort -k3`
)

func TestACopyHasThePresentFilesAndItsChangesComeBack(t *testing.T) {
	for name, c := range map[string]struct{ user, agent, want string }{
		"uncommitted work": {
			`echo 1 | tee a b c d e; commit; echo s >e; git stash -q; echo 2 >a; git add a; echo 3 >a; rm b; echo u >'né w'
			 git update-index --assume-unchanged c; echo 4 >c; git update-index --skip-worktree d; echo 5 >d; echo i >i; git add -N i`,
			`echo x >>a; rm c; printf '\0\1' >bin; chmod +x d; ln -s a link; echo y >>'né w'`,
			"modified a, added bin, deleted c, modified d, added link, modified né w",
		},
		"no commit yet":  {`echo 1 >a`, `echo 2 >a; git log --oneline`, "modified a"},
		"nothing at all": {``, `echo 1 >-a`, "added -a"},
		"submodules": {
			`git init -q ../lib; (cd ../lib; echo 1 | tee l m; commit); git submodule -q add ../lib lib; commit; echo 2 >lib/m
			 git init -q nested; echo n >nested/n`,
			`echo 3 >lib/l; echo 4 >lib/new; rm nested/n`, "modified lib/l, added lib/new, deleted nested/n",
		},
		"files and folders trade places": {
			`mkdir d e; echo 1 | tee f d/a e/a; commit`, `rm -r f d e; mkdir f; echo 2 | tee f/a d; ln -s f e`,
			"added d, deleted d/a, added e, deleted e/a, deleted f, added f/a",
		},
		"the agent uses git": {
			`echo 1 | tee a b; commit; git tag v1`,
			`git diff --quiet v1 main; echo 2 >a; commit; git update-index --assume-unchanged b; echo 2 >b; git init -q new; echo 1 >new/n`,
			"modified a, modified b, added new/n",
		},
		"line endings and marks": {
			`printf 'a\r\nb\r\n' >crlf; printf '\357\273\277a\n' >bom; printf '\351' >latin; commit; echo '* text=auto' >.gitattributes`,
			`printf 'c \r\n' >>crlf; echo b >>bom; printf '\350' >>latin`, "modified bom, modified crlf, modified latin",
		},
		"autocrlf": {`git config core.autocrlf true; printf 'a\r\n' >a; commit`, `printf 'b\r\n' >>a`, "modified a"},
		"a merge under way": {
			`echo 1 >a; commit; git checkout -qb other; echo 2 >a; commit; git checkout -q main; echo 3 >a; commit; git merge other || true`,
			`echo 4 >a`, "modified a",
		},
		"sha256": {`rm -rf .git; git init -q --object-format=sha256; echo 1 >a; commit`, `echo 2 >a`, "modified a"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.user)
			files, repository := p.sh(p.root, everyFile), p.sh(p.root, gitFolder)
			w := p.edit("w", "")
			p.expect(w.Dir, everyFile, files)
			p.expect(w.Dir, "git status --short", "")
			p.changes(w, "")

			p.sh(w.Dir, c.agent)
			p.changes(w, c.want)
			p.expect(p.root, everyFile, files)
			p.must(p.apply(w))
			p.expect(p.root, everyFile, p.sh(w.Dir, everyFile))
			p.expect(p.root, gitFolder, repository)
		})
	}
}

func TestApplyMergesOrWritesNothing(t *testing.T) {
	p := newProject(t, `seq 9 >a; echo secret >.gitignore; commit; seq 20 >a`)
	first, second := p.edit("1", `sed -i.bak 's/^2$/two/' a; rm a.bak`), p.edit("2", `sed -i.bak 's/^6$/six/' a; rm a.bak; echo n >new`)
	rival, clobber := p.edit("3", `sed -i.bak 's/^2$/deux/' a; rm a.bak`), p.edit("4", `rm .gitignore; echo theirs >secret`)
	p.sh(p.root, `sed -i.bak 's/^4$/four/' a; rm a.bak; echo mine >secret`)
	files := p.sh(p.root, everyFile)

	for _, last := range []*worktree.Worktree{rival, clobber} {
		err := p.apply(first, second, last)
		if conflict, ok := errors.AsType[*worktree.Conflict](err); !ok || conflict.Patch != 2 || !fault.Is(err, fault.Conflict) {
			t.Errorf("got %v, want a conflict in the last patch", err)
		}
		p.expect(p.root, everyFile, files)
	}
	p.must(p.apply(first, second))
	p.expect(p.root, `echo $(head -7 a) $(cat new)`, "1 two 3 four 5 six 7 n")

	conflicts, err := rival.Rebase(t.Context())
	if p.must(err); !cmp.Equal(conflicts, []string{"a"}) {
		t.Errorf("conflicts are %q", conflicts)
	}
	if err := p.apply(rival); !fault.Is(err, fault.Conflict) {
		t.Errorf("applying conflict markers: %v", err)
	}
	p.sh(rival.Dir, `grep -v -e '^[<=>]' -e two a >b; mv b a`)
	p.changes(rival, "modified a")
	p.must(p.apply(rival))
	p.expect(p.root, `echo $(head -7 a)`, "1 deux 3 four 5 six 7")
}

func TestPatchesThatAddTheSamePath(t *testing.T) {
	p := newProject(t, `echo 1 >a; commit`)
	one, same, other := p.edit("1", `echo 1 >new`), p.edit("2", `echo 1 >new`), p.edit("3", `echo 2 >new`)
	folder := p.edit("4", `mkdir new; echo 1 >new/a`)
	for _, rival := range []*worktree.Worktree{other, folder} {
		if err := p.apply(one, rival); !fault.Is(err, fault.Conflict) {
			t.Errorf("got %v, want a conflict", err)
		}
		p.expect(p.root, `ls`, "a")
	}
	p.must(p.apply(one, same))
	p.must(p.apply(one))
	p.expect(p.root, `cat new`, "1")
}

func TestAWriteThatFailsIsUndone(t *testing.T) {
	p := newProject(t, `echo 1 | tee a gone; echo 'z filter=f' >.gitattributes; commit`)
	w := p.edit("w", `echo 2 | tee a new z; rm gone`)
	p.sh(p.root, `git config --global filter.f.smudge false; git config --global filter.f.clean cat; git config --global filter.f.required true`)
	files := p.sh(p.root, everyFile)
	if err := p.apply(w); err == nil || !strings.HasPrefix(err.Error(), "nothing was applied") {
		t.Errorf("got %v", err)
	}
	p.expect(p.root, everyFile, files)
}

func TestNothingOfTheProjectsRunsOrHides(t *testing.T) {
	const arm = `echo '* filter=f merge=f -diff' >.gitattributes
		for key in core.fsmonitor filter.f.clean filter.f.smudge merge.f.driver diff.external; do git config $key 'touch ~/ran; cat'; done
		hooks=$(git rev-parse --git-path hooks); mkdir -p "$hooks"
		for hook in post-checkout post-index-change; do printf '#!/bin/sh\ntouch ~/ran' >"$hooks/$hook"; chmod +x "$hooks/$hook"; done
	`
	p := newProject(t, `seq 9 >a; commit; `+arm)
	p.edit("w", arm+`echo visible >>a; git init -q n; cd n; echo 1 >x; commit; echo 2 >x; `+arm)
	w, err := worktree.Open(t.Context(), p.env, filepath.Join(p.trees, "w"))
	p.must(err)
	if changes := p.changes(w, "modified a, added n/.gitattributes, added n/x"); !strings.Contains(string(changes.Diff), "+visible") {
		t.Errorf("the diff hides the change:\n%s", changes.Diff)
	}
	p.must(p.apply(w))
	p.expect(p.root, `ls ~/ran 2>/dev/null || true`, "")
}

func TestIncludeCopiesOnlyWhatIsNamed(t *testing.T) {
	p := newProject(t, `printf '.env\nkey\nlocal/\n' >.gitignore; commit; mkdir local; echo 1 | tee .env key local/a`)
	w := p.edit("w", "")
	p.must(w.Include(t.Context(), []byte("\ufeff.env\r\nlocal/\r\n../*\r\n")))
	p.expect(w.Dir, `echo $(ls -A . local); rm .gitignore`, ".: .env .git .gitignore local local: a")
	p.changes(w, "deleted .gitignore")
}

func TestABaseIsARefAndNeverAnOption(t *testing.T) {
	p := newProject(t, `echo 1 >a; commit; git tag old; echo 2 >a; commit; echo 3 >b`)
	w, err := worktree.Create(t.Context(), p.env, filepath.Join(p.trees, "w"), p.root, "old")
	p.must(err)
	p.expect(w.Dir, `cat *`, "1")
	for _, ref := range []string{"nowhere", "--all"} {
		if _, err := worktree.Create(t.Context(), p.env, filepath.Join(p.trees, "x"), p.root, ref); !fault.Is(err, fault.InvalidInput) {
			t.Errorf("base %s: %v", ref, err)
		}
	}
}

func TestAReusedCopyKeepsNothingOfItsLastTask(t *testing.T) {
	p := newProject(t, `d=$(printf %0200d 0); mkdir $d; (cd $d; touch $(seq 900)); echo junk >.gitignore; echo 1 | tee a b c; commit`)
	first := p.edit("1", `echo 2 >a; rm b; touch junk new`)
	kept := p.sh(first.Dir, `ls -i c`)
	p.changes(first, "modified a, deleted b, added new")
	p.must(first.Remove())
	p.sh(p.root, `echo 3 >d`)

	second := p.edit("2", "")
	p.expect(second.Dir, `ls -i c`, kept)
	p.expect(second.Dir, everyFile, p.sh(p.root, everyFile))
	p.changes(second, "")
	p.expect(p.trees, `ls`, "1\n2")
}

func TestABaselineNeedsNoRepository(t *testing.T) {
	p := newProject(t, `rm -rf .git; echo 1 | tee a b`)
	baseline, err := worktree.Record(t.Context(), p.env, t.TempDir(), p.root)
	p.must(err)
	p.sh(p.root, `echo 2 | tee a c; rm b`)
	p.changes(baseline, "modified a, deleted b, added c")
	p.expect(p.root, `ls -A`, "a\nc")
}

func TestAHugeUntrackedFileIsRefusedUnread(t *testing.T) {
	p := newProject(t, `touch data`)
	p.must(os.Truncate(filepath.Join(p.root, "data"), 1<<40))
	if _, err := worktree.Create(t.Context(), p.env, p.trees, p.root, ""); !fault.Is(err, fault.TooLarge) {
		t.Errorf("got %v", err)
	}
}
