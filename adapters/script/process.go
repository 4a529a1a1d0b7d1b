package script

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"errandry/internal/fault"
	"errandry/internal/proc"
	"errandry/internal/scratch"
)

// resultFile is where, in its scratch folder, a runner leaves a function's value.
const resultFile = ".result.json"

// process is a started program that has not been given its input yet.
type process struct {
	stdin   io.WriteCloser
	output  *output
	scratch *scratch.Folder // nil if it needs none
	stop    context.CancelCauseFunc
	done    chan struct{} // closed when its whole tree is gone
	err     error         // how it ended
}

func start(how recipe) (_ *process, err error) {
	ctx, stop := context.WithCancelCause(context.Background())
	p := &process{stop: stop, done: make(chan struct{}), output: &output{overflow: func() { stop(errTooLarge) }}}
	defer func() {
		if err != nil {
			close(p.done)
			p.discard()
		}
	}()
	if how.Runner || how.Sandbox != nil {
		if p.scratch, err = scratch.New(); err != nil {
			return nil, fault.New(Failed, "cannot make the script's scratch folder: %w", err)
		}
	}
	env, policy := maps.Clone(how.Env), how.Sandbox
	if policy != nil {
		policy = new(*policy)
		policy.Writable = append(slices.Clip(policy.Writable), p.scratch.Path)
		env["TMPDIR"], env["XDG_CACHE_HOME"], env["npm_config_cache"] = p.scratch.Path, p.scratch.Path, filepath.Join(p.scratch.Path, "npm")
	}

	cmd := proc.Command(ctx, how.Dir, env, how.Argv...)
	cmd.Sandbox, cmd.Stdout, cmd.Stderr = policy, writerFunc(p.output.stdout), writerFunc(p.output.stderr)
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fault.New(Failed, "cannot start %s: %w", how.Argv[0], err)
	}
	go func() {
		defer close(p.done)
		if p.err = cmd.Wait(); ctx.Err() != nil {
			p.err = context.Cause(ctx)
		}
	}()
	return p, nil
}

// run feeds the process, and returns its result when it has ended.
func (p *process) run(ctx context.Context, input []byte, log io.Writer, marker string) ([]byte, error) {
	p.output.attach(log, marker)
	defer context.AfterFunc(ctx, func() { p.stop(context.Cause(ctx)) })()
	go func() {
		_, _ = p.stdin.Write(input) // a script is free not to read it
		_ = p.stdin.Close()
	}()
	<-p.done
	switch {
	case errors.Is(p.err, errTooLarge):
		return nil, p.err
	case !p.output.function:
		return p.output.result, p.err
	case p.err != nil:
		return nil, p.err
	}
	return p.returned()
}

// returned reads a function's value. The script could have put anything in the
// file's place, such as a link to what its sandbox hides.
func (p *process) returned() ([]byte, error) {
	path := filepath.Join(p.scratch.Path, resultFile)
	switch info, err := os.Lstat(path); {
	case err != nil || !info.Mode().IsRegular():
		return nil, fault.New(Failed, "the script exited before its function returned; return a value, or throw an error")
	case info.Size() > MaxResult:
		return nil, errTooLarge
	}
	return os.ReadFile(path)
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// discard ends the process if it still runs, and removes what it left.
func (p *process) discard() {
	p.stop(nil)
	<-p.done
	if p.scratch != nil {
		_ = p.scratch.Remove() // what stays is swept later
	}
}
