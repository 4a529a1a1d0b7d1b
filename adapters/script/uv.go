package script

import (
	"context"
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/proc"
	"errandry/registry"
)

// uvPython has uv install a script's inline dependencies, and returns the
// interpreter that has them. Installing is a step of its own, since it needs
// the network and a cache that the script's sandbox would refuse.
func (a *Adapter) uvPython(ctx context.Context, job *adapters.Job, program *registry.Program) (string, error) {
	source, err := os.ReadFile(program.Entry)
	if err != nil {
		return "", fault.New(fault.InvalidConfig, "the script cannot be read: %w", err)
	}
	type installed struct {
		source [sha256.Size]byte
		python string
	}
	sum := sha256.Sum256(source)
	if last, ok := a.uvPythons.Load(program.Entry); ok && last.(installed).source == sum {
		if python, err := job.Env.LookPath(last.(installed).python); err == nil {
			return python, nil
		}
	}

	env := job.Env.Minimal("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
	for name, value := range job.Env {
		if strings.HasPrefix(name, "UV_") {
			env[name] = value
		}
	}
	var found strings.Builder
	for _, step := range [][]string{{"sync"}, {"python", "find"}} {
		found.Reset()
		// In the script's folder, so that nothing of the workspace chooses an interpreter.
		cmd := proc.Command(ctx, filepath.Dir(program.Entry), env, slices.Concat(program.Argv[:1], step, []string{"--script", program.Entry})...)
		cmd.Stdout, cmd.Stderr = &found, job.Log()
		if err := cmd.Run(); err != nil {
			return "", fault.New(Failed, "uv could not install the script's dependencies (%v); `output` with stream log says why", err)
		}
	}
	python := strings.TrimSpace(found.String())
	a.uvPythons.Store(program.Entry, installed{sum, python})
	return python, nil
}
