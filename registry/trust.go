package registry

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// Origins says where each part of the program came from, and reports whether
// any is foreign: consent follows the least trusted of them.
func (p *Program) Origins() (origins []string, foreign bool) {
	if p.Action != nil {
		origins, foreign = []string{p.Action.Origin()}, p.Action.Foreign()
	}
	if p.Executor.Source != Builtin {
		origins = append(origins, "executor "+p.Executor.Name+": "+p.Executor.Origin())
	}
	if len(p.borrowed) > 0 {
		origins = append(origins, "runs the project's "+p.borrowed[0])
	}
	return origins, foreign || p.Executor.Foreign() || len(p.borrowed) > 0
}

// Version digests every file that an approval of the program covers.
func (p *Program) Version() (string, error) {
	d := newDigest()
	files := slices.Clone(p.borrowed)
	if p.Action != nil {
		d.manifest("self", &p.Action.Manifest)
		for _, pattern := range p.Action.Covers {
			matches, err := doublestar.Glob(os.DirFS(p.workspace), pattern, doublestar.WithNoFollow())
			d.fail(err)
			files = append(files, matches...)
		}
	}
	if p.Executor.Source != Builtin {
		d.manifest("executor", &p.Executor.Manifest)
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		d.tree("workspace/"+file, filepath.Join(p.workspace, file), nil)
	}
	return d.sum()
}

// Trusted reports whether an action is the user's own, with all that runs it,
// or has been trusted as it is now.
func (s *Snapshot) Trusted(action *Action) bool {
	if action.Source == Builtin {
		return true
	}
	executor, err := s.ExecutorFor(action)
	if err != nil {
		return false
	}
	program, err := s.Program(executor, action)
	if err != nil {
		return !action.Foreign() && !executor.Foreign() // a call will say what is wrong
	}
	if _, foreign := program.Origins(); !foreign {
		return true
	}
	if _, granted := s.Grants[action.ID()]; !granted {
		return false
	}
	version, err := program.Version()
	return err == nil && s.Grants.Cover(action.ID(), version)
}

// HookVersion digests what trusting a hook covers: its file and, if it has a
// command of its own, whatever an approval of that covers.
func (s *Snapshot) HookVersion(hook *Hook) (string, error) {
	if hook.Command == nil {
		return hook.Digest()
	}
	program, err := s.programOf(hook.Command)
	if err != nil {
		return "", err
	}
	return program.Version()
}

// Armed reports whether a hook may fire.
func (s *Snapshot) Armed(hook *Hook) bool {
	if !hook.Enabled || !hook.Foreign() {
		return hook.Enabled
	}
	if _, granted := s.Grants[hook.ID()]; !granted {
		return false
	}
	version, err := s.HookVersion(hook)
	return err == nil && s.Grants.Cover(hook.ID(), version)
}

// InWorkspace reports whether a path is one of the project's own.
func (s *Snapshot) InWorkspace(path string) bool { return within(s.Workspace, path) }

// IdleHooks reports the enabled hooks that do not fire: those that were never
// trusted, and those whose trust has lapsed.
func (s *Snapshot) IdleHooks() (untrusted, lapsed []Problem) {
	for _, hook := range s.Hooks {
		if !hook.Enabled || s.Armed(hook) {
			continue
		}
		problem := Problem{Name: hook.Name, File: hook.File, Hint: "read it, then run `errandry trust " + hook.ID() + "`"}
		if _, granted := s.Grants[hook.ID()]; granted {
			problem.Message = "the hook no longer fires: it has changed since it was trusted"
			lapsed = append(lapsed, problem)
		} else {
			problem.Message = "the hook does not fire until it is trusted"
			untrusted = append(untrusted, problem)
		}
	}
	return untrusted, lapsed
}
