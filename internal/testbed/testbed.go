// Package testbed drives the built binary as users do, in a scratch home with a
// cleared environment. Tests and benchmarks share it.
package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"errandry/internal/environ"
	"errandry/internal/outside"
)

// Patience is how long anything may take before a test gives up on it. It is no
// measure of speed: it only turns a hang into a failure.
const Patience = 90 * time.Second

// T is the part of testing.TB that this package uses.
type T interface {
	outside.T
	Cleanup(func())
	Errorf(format string, args ...any)
}

// Root returns the root of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// build compiles the binary once. Its path is fixed, so that an unchanged one is
// not linked again, and is this program's own, since packages are tested at the
// same time. $ERRANDRY_BINARY names one to use instead.
var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("ERRANDRY_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	path := filepath.Join(Root(), "dist", filepath.Base(os.Args[0]), "errandry")
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/errandry")
	cmd.Dir, cmd.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return filepath.Clean(path), nil
})

// Binary returns the path of the built binary.
func Binary(t T) string {
	t.Helper()
	path, err := build()
	Must(t, err)
	return path
}

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Eventually waits for what offers no signal, such as a process's death.
func Eventually(t T, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > Patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Bed is one user's machine: a home and a project.
type Bed struct {
	T         T
	Binary    string
	UserHome  string
	Home      string // Errandry's own
	Workspace string
	Env       environ.Env // of every command and client; tests may change it
}

// New makes a bed. At the end it stops the daemon, and fails the test if a
// process is left or the daemon has panicked.
func New(t T) *Bed {
	t.Helper()
	root, err := os.MkdirTemp("", "bed")
	Must(t, err)
	root, err = filepath.EvalSymlinks(root)
	Must(t, err)
	b := &Bed{T: t, Binary: Binary(t), UserHome: filepath.Join(root, "user"), Workspace: filepath.Join(root, "project")}
	b.Home = filepath.Join(b.UserHome, ".errandry")
	b.Env = environ.Env{"HOME": b.UserHome, "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "TMPDIR": filepath.Join(root, "tmp")}
	b.Env["GORACE"] = "atexit_sleep_ms=0" // or each command of a binary built with -race lingers for a second
	for _, dir := range []string{b.UserHome, b.Workspace, b.Env["TMPDIR"]} {
		Must(t, os.Mkdir(dir, 0o700))
	}
	t.Cleanup(func() {
		defer os.RemoveAll(root)
		b.Stop()
		if log, _ := os.ReadFile(filepath.Join(b.Home, "daemon.log")); bytes.Contains(log, []byte("panic")) || bytes.Contains(log, []byte("DATA RACE")) {
			t.Errorf("the daemon's log:\n%s", log)
		}
	})
	return b
}

// Stop stops the daemon, and waits until no process of the bed is left.
func (b *Bed) Stop() {
	b.T.Helper()
	stop := exec.Command(b.Binary, "stop")
	stop.Env = environ.Env{"HOME": b.UserHome, "ERRANDRY_HOME": b.Home}.List()
	if output, err := stop.CombinedOutput(); err != nil {
		b.T.Errorf("errandry stop: %v\n%s", err, output)
	}
	for start := time.Now(); len(b.Processes()) > 0; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > Patience/4 {
			for _, p := range b.Processes() {
				b.T.Errorf("a process is left: %d %s", p.PID, p.Command)
				Kill(p.PID)
			}
		}
	}
}

// AddToPath puts an outside program's folder on PATH, and returns the program.
func (b *Bed) AddToPath(program string) string {
	b.T.Helper()
	path := outside.Program(b.T, program)
	b.Env["PATH"] = filepath.Dir(path) + string(filepath.ListSeparator) + b.Env["PATH"]
	return path
}

// Path resolves a path that may be relative to the workspace.
func (b *Bed) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(b.Workspace, path)
}

// Write saves a file atomically, making its folders. One that starts with #! is executable.
func (b *Bed) Write(path, content string) {
	b.T.Helper()
	path, mode := b.Path(path), os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	Must(b.T, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+"~", []byte(content), mode), os.Rename(path+"~", path)))
}

// Read returns a file's content, or nothing if there is no such file.
func (b *Bed) Read(path string) string {
	content, _ := os.ReadFile(b.Path(path))
	return string(content)
}

// Config writes config.yaml.
func (b *Bed) Config(yaml string) { b.Write(filepath.Join(b.Home, "config.yaml"), yaml) }

// Block writes a shell block into the project, with more lines for its
// manifest. It asks before it runs.
func (b *Bed) Block(name, manifest, script string) {
	b.block(b.Path(".errandry"), name, manifest, script)
}

// GlobalBlock writes a shell block into the home. With `confirm: false` in its
// manifest, it runs unasked.
func (b *Bed) GlobalBlock(name, manifest, script string) { b.block(b.Home, name, manifest, script) }

func (b *Bed) block(source, name, manifest, script string) {
	dir := filepath.Join(source, "actionblocks", name)
	b.Write(filepath.Join(dir, "run.sh"), "#!/bin/sh\n"+script+"\n")
	b.Write(filepath.Join(dir, "actionblock.yaml"), "name: "+name+"\nentryPoint: run.sh\n"+manifest+"\n")
}

// Program prepares any program to run in the workspace, in the bed's environment.
func (b *Bed) Program(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = b.Workspace, append(b.Env.List(), "ERRANDRY_HOME="+b.Home)
	return cmd
}

// Command prepares an errandry command.
func (b *Bed) Command(args ...string) *exec.Cmd {
	return b.Program(append([]string{b.Binary}, args...)...)
}

// Outcome is what a command printed, and its exit code.
type Outcome struct {
	Stdout, Stderr string
	Code           int
}

// Get reads a path, in gjson's syntax, from a command that printed JSON.
func (o Outcome) Get(path string) gjson.Result { return gjson.Get(o.Stdout, path) }

// Try runs an errandry command with no terminal, whatever its exit code.
func (b *Bed) Try(args ...string) Outcome { return b.Exec(b.Command(args...)) }

// Run is Try for a command that must succeed.
func (b *Bed) Run(args ...string) Outcome {
	b.T.Helper()
	outcome := b.Try(args...)
	if outcome.Code != 0 {
		b.T.Fatalf("errandry %s: exit %d\n%s%s", strings.Join(args, " "), outcome.Code, outcome.Stdout, outcome.Stderr)
	}
	return outcome
}

// Exec runs a prepared command to its end.
func (b *Bed) Exec(cmd *exec.Cmd) Outcome {
	b.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	Must(b.T, cmd.Start())
	defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	return Outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// DaemonPID returns the daemon's process id, starting it if need be.
func (b *Bed) DaemonPID() int {
	b.T.Helper()
	return int(b.Run("info", "--json").Get("daemon.pid").Int())
}
