// Package git is the one way that the host runs git. A repository's own
// configuration can name programs, and whoever wrote it is not trusted, so git
// runs with no hook, monitor, pager, external diff, text conversion or network,
// and with only the filters and merge drivers of the user's own configuration.
//
// Git then starts nothing of a project's, which is why it needs no supervisor.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/scrub"
)

// Failed is the code of a git command that exits with an error. The error
// wraps *exec.ExitError.
const Failed fault.Code = "git_failed"

// MaxOutput bounds what Run holds in memory.
const MaxOutput = 64 << 20

var safeOptions = []string{
	"--no-pager", "--no-optional-locks",
	"-c", "core.hooksPath=" + os.DevNull,
	"-c", "core.fsmonitor=false",
	"-c", "core.quotePath=false",
	"-c", "color.ui=false",
	"-c", "diff.autoRefreshIndex=false",
	"-c", "gc.auto=0",
	"-c", "maintenance.auto=false",
	"-c", "log.showSignature=false",
	"-c", "submodule.recurse=false",
	"-c", "status.submoduleSummary=false",
}

// To see whether a submodule is dirty, git runs itself there, under a
// configuration that Open has not read. `git add` cannot be told not to: use
// ls-files and update-index in its place.
const shallowSubmodules = "--ignore-submodules=dirty"

var safeDiff = []string{"--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short", shallowSubmodules}

// safeFlags are for what no setting can turn off.
var safeFlags = map[string][]string{
	"diff": safeDiff, "diff-files": safeDiff, "diff-index": safeDiff, "diff-tree": safeDiff,
	"log": safeDiff, "show": safeDiff,
	"status": {shallowSubmodules},
}

// driver matches the settings whose names a repository chooses, and which
// therefore have to be found before they can be turned off.
var driver = regexp.MustCompile(`^(filter\..+\.(clean|smudge|process|required)|merge\..+\.driver|gpg\.(.+\.)?program)$`)

// Repo runs git in one folder. It is safe for concurrent use.
type Repo struct {
	program string
	dir     string
	env     environ.Env
	options []string
	config  map[string]string
}

// Open prepares git for dir, which need not be in a repository. It reads the
// configuration once, so keep a Repo for one job only. The variables, such as
// "GIT_DIR=…", are set for every command.
func Open(ctx context.Context, env environ.Env, dir string, variables ...string) (*Repo, error) {
	program, err := env.LookPath("git")
	if err != nil {
		return nil, err
	}
	repo := &Repo{
		program: program, dir: dir, options: safeOptions, config: map[string]string{},
		env: env.Minimal("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"),
	}
	repo = repo.With(variables...).With("LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=none")
	listing, err := repo.Run(ctx, "config", "--list", "--show-scope", "-z")
	if err != nil {
		return nil, err
	}
	return repo, repo.disarm(Fields(listing))
}

// disarm puts each driver that the repository sets back to the user's own value.
func (r *Repo) disarm(scopesAndSettings []string) error {
	own := map[string]string{}
	for pair := range slices.Chunk(scopesAndSettings, 2) {
		key, value, valued := strings.Cut(pair[len(pair)-1], "\n")
		if !valued {
			value = "true"
		}
		r.config[key] = value
		switch scope := pair[0]; {
		case !driver.MatchString(key):
		case scope == "system" || scope == "global":
			own[key] = value
		case strings.Contains(key, "="):
			return fault.New(fault.Forbidden, "the git setting %q in %s cannot be turned off; rename or remove it", key, r.dir)
		default:
			r.options = append(slices.Clip(r.options), "-c", key+"="+own[key])
		}
	}
	return nil
}

// With returns a Repo that also sets these NAME=value variables.
func (r *Repo) With(variables ...string) *Repo {
	next := *r
	next.env = maps.Clone(r.env)
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		next.env[name] = value
	}
	return &next
}

// In returns a Repo for the same repository, with dir as its work tree.
func (r *Repo) In(dir string) *Repo {
	next := r.With("GIT_WORK_TREE=" + dir)
	next.dir = dir
	return next
}

// Config returns a setting as the files give it. The key is in lower case.
func (r *Repo) Config(key string) string { return r.config[key] }

// Run returns the output of a command, whose name is the first argument. Past
// MaxOutput it fails with fault.TooLarge.
func (r *Repo) Run(ctx context.Context, args ...string) ([]byte, error) {
	return r.Feed(ctx, nil, args...)
}

// Line is Run for a command that prints one line.
func (r *Repo) Line(ctx context.Context, args ...string) (string, error) {
	out, err := r.Run(ctx, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// Feed is Run with standard input.
func (r *Repo) Feed(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, r.program, slices.Concat(r.options, args[:1], safeFlags[args[0]], args[1:])...)
	cmd.Dir, cmd.Env = r.dir, r.env.List()
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // lets git remove its locks
	cmd.WaitDelay = 2 * time.Second
	if input != nil {
		cmd.Stdin = bytes.NewReader(input)
	}
	var stdout, stderr bounded
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	switch err := cmd.Run(); {
	case stdout.full:
		return nil, fault.New(fault.TooLarge, "git %s printed more than %d MiB", args[0], MaxOutput>>20)
	case err == nil:
		return stdout.data, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	default:
		failure := &exitError{cmp.Or(scrub.Line(string(stderr.data), 1000), err.Error()), err}
		return stdout.data, fault.New(Failed, "git %s: %w", args[0], failure)
	}
}

// Exited reports whether err is git's exit with this code.
func Exited(err error, code int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == code
}

// Fields splits the output of a command that was run with -z.
func Fields(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

// exitError reads as what git said, and unwraps to how it ended.
type exitError struct {
	said  string
	cause error
}

func (e *exitError) Error() string { return e.said }
func (e *exitError) Unwrap() error { return e.cause }

type bounded struct {
	data []byte
	full bool
}

func (b *bounded) Write(piece []byte) (int, error) {
	if b.full = len(b.data)+len(piece) > MaxOutput; b.full {
		return 0, io.ErrShortWrite
	}
	b.data = append(b.data, piece...)
	return len(piece), nil
}
