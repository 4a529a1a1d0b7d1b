package script

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"errandry/adapters"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/internal/sandbox"
	"errandry/registry"
)

var (
	//go:embed runner.cjs
	nodeRunner string
	//go:embed runner.py
	pythonRunner string
)

// order tells a waiting runner what to load. It precedes the document on
// standard input, after its own length in orderDigits digits.
type order struct {
	Entry   string      `json:"entry"`
	Secrets environ.Env `json:"secrets"`
	// A runner prints Marker on finding a function. What it prints is then
	// log, and the function's value is in the file Result.
	Marker   string `json:"marker"`
	Result   string `json:"result"`
	Document string `json:"document"`
}

const orderDigits = 10

// execute starts the program, and returns its output once its whole tree is gone.
func (a *Adapter) execute(ctx context.Context, job *adapters.Job, program *registry.Program) ([]byte, error) {
	input, err := document(job)
	if err != nil {
		return nil, err
	}
	how, err := a.recipe(ctx, job, program)
	if err != nil {
		return nil, err
	}
	secrets, err := readSecrets(ctx, job, program.Env())
	if err != nil {
		return nil, err
	}

	var p *process
	marker := ""
	if how.Runner {
		p, err = a.spares.take(how)
	} else {
		maps.Copy(how.Env, secrets)
		p, err = start(how)
	}
	if err != nil {
		return nil, err
	}
	defer p.discard()
	if how.Runner {
		marker = rand.Text()
		first, _ := plainjson.Marshal(order{program.Entry, secrets, marker, filepath.Join(p.scratch.Path, resultFile), string(input)})
		input = slices.Concat(fmt.Appendf(nil, "%0*d", orderDigits, len(first)), first, input)
	}

	output, err := p.run(ctx, input, job.Log(), marker)
	if how.Runner && ctx.Err() == nil && job.Dir == job.Workspace.Dir { // a worktree is used once
		a.spares.replenish(how)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		err = fault.New(Failed, "the script ended with %w%s", exit, p.output.lastWords(how.Sandbox != nil))
	}
	return output, err
}

// recipe is how a process is started. Two runs with the same recipe can use
// each other's spare, so it holds no secret and nothing of one run.
type recipe struct {
	Argv    []string
	Dir     string
	Env     environ.Env
	Sandbox *sandbox.Policy
	Runner  bool
	// Modified changes with what a waiting process has already looked at.
	Modified []int64
}

func (a *Adapter) recipe(ctx context.Context, job *adapters.Job, program *registry.Program) (how recipe, err error) {
	variables := slices.DeleteFunc(program.Env(), func(name string) bool {
		_, isSecret := job.Snapshot.Config.Secrets[name]
		return isSecret
	})
	how = recipe{Argv: program.Argv, Dir: job.Dir, Env: job.Env.Minimal(variables...)}
	how.Env["PYTHONDONTWRITEBYTECODE"] = "1" // running a block must not change its folder
	interpreter := program.Argv[0]
	if _, err := job.Env.LookPath(interpreter); err != nil {
		return how, err
	}
	switch program.Runtime {
	case registry.Node:
		how.Runner, how.Argv = true, []string{interpreter, "-e", nodeRunner}
	case registry.PythonUV:
		if interpreter, err = a.uvPython(ctx, job, program); err != nil {
			return how, err
		}
		fallthrough
	case registry.Python:
		how.Runner, how.Argv = true, []string{interpreter, "-u", "-X", "utf8", "-c", pythonRunner}
		how.Env["PYTHONSAFEPATH"] = "1" // or a json.py in the workspace would be imported
	}
	paths := []string{interpreter}
	if program.Venv != "" {
		packages, _ := filepath.Glob(filepath.Join(program.Venv, "lib", "*", "site-packages"))
		paths = append(paths, packages...)
	}
	if how.Sandbox, err = confine(ctx, job); how.Sandbox != nil {
		paths = append(paths, filepath.Dir(job.Home)) // the sandbox allows its entries one by one
	}
	how.Modified = modified(paths)
	return how, err
}

func modified(paths []string) (times []int64) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			times = append(times, info.ModTime().UnixNano())
		}
	}
	return times
}
