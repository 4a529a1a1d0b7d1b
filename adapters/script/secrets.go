package script

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"errandry/adapters"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/proc"
	"errandry/registry"
)

// maxSecret is about what a system allows for one variable.
const maxSecret = 64 << 10

// confidential matches the NAME=value pairs that are masked like secrets. To
// mask every variable would blank words such as "production".
var confidential = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^[^=]*(key|token|secret|passw|credential|auth|cookie)[^=]*=|://[^/]*:[^/]*@`)
})

// readSecrets reads those of the names that are secrets, afresh, and keeps
// their values out of whatever the task records.
func readSecrets(ctx context.Context, job *adapters.Job, names []string) (environ.Env, error) {
	values := environ.Env{}
	for _, name := range names {
		secret, ok := job.Snapshot.Config.Secrets[name]
		if !ok {
			if confidential().MatchString(name + "=" + job.Env[name]) {
				job.Redact(job.Env[name])
			}
			continue
		}
		raw, err := readSecret(ctx, job, secret)
		value := strings.TrimRight(strings.TrimPrefix(string(raw), "\ufeff"), "\r\n")
		switch {
		case err != nil:
			return nil, fault.New(fault.InvalidConfig, "the secret %s cannot be read: %w; check secrets.%[1]s in config.yaml", name, err)
		case value == "" || len(value) > maxSecret || strings.Contains(value, "\x00"):
			return nil, fault.New(fault.InvalidConfig, "the secret %s must be text of 1 byte to 64 KiB; check secrets.%[1]s in config.yaml", name)
		}
		values[name] = value
		job.Redact(value)
		for line := range strings.Lines(value) { // a script may print a key one line at a time
			if len(line) >= 16 {
				job.Redact(line)
			}
		}
	}
	return values, nil
}

func readSecret(ctx context.Context, job *adapters.Job, secret registry.Secret) ([]byte, error) {
	if secret.File != "" {
		path, err := secretPath(job, secret.File)
		if err != nil {
			return nil, err
		}
		return os.ReadFile(path)
	}
	argv := slices.Clone(secret.Command)
	for i := range argv {
		var err error
		if argv[i], err = job.Env.Expand(argv[i]); err != nil {
			return nil, err
		}
	}
	// The command is the user's own, and may need their agent or keyring. It
	// runs away from the project, and its complaints, which may quote the
	// secret, are not kept.
	var value bytes.Buffer
	cmd := proc.Command(ctx, job.Home, job.Env, argv...)
	cmd.Stdout = writerFunc(func(piece []byte) { value.Write(piece[:min(len(piece), 2*maxSecret-value.Len())]) })
	err := cmd.Run()
	return value.Bytes(), err
}

// secretPath resolves a path of config.yaml, where a relative one starts beside that file.
func secretPath(job *adapters.Job, written string) (string, error) {
	if rest, ok := strings.CutPrefix(written, "~/"); ok {
		written = "${HOME}/" + rest
	}
	path, err := job.Env.Expand(written)
	if !filepath.IsAbs(path) {
		path = filepath.Join(job.Home, path)
	}
	return path, err
}

// secretFiles lists the files that a sandbox must hide, wherever they lie.
func secretFiles(job *adapters.Job) (paths []string) {
	secrets := job.Snapshot.Config.Secrets
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if path, err := secretPath(job, secrets[name].File); err == nil && secrets[name].File != "" {
			paths = append(paths, path)
		}
	}
	return paths
}
