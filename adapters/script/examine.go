package script

import (
	"context"
	"strings"
	"time"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/proc"
	"errandry/internal/sandbox"
	"errandry/internal/scrub"
	"errandry/registry"
)

// Examine starts each interpreter, and tries the sandbox.
func (*Adapter) Examine(ctx context.Context, scope *adapters.Scope) []adapters.Finding {
	needed := map[string][]string{}
	for _, action := range scope.Snapshot.Actions {
		if executor, err := scope.Snapshot.ExecutorFor(action); err == nil && action.Source != registry.Builtin {
			if program, err := scope.Snapshot.Program(executor, action); err == nil && program.Venv == "" {
				needed[program.Runtime] = append(needed[program.Runtime], action.Name)
			}
		}
	}
	var findings []adapters.Finding
	for _, probe := range [][]string{
		{registry.Node, "node", "--version"}, {registry.Python, "python3", "--version"},
		{registry.PythonUV, "uv", "--version"}, {registry.Shell, "sh", "-c", "echo sh"},
	} {
		finding := try(ctx, scope, probe[0], nil, probe[1:])
		if users := needed[probe[0]]; !finding.OK {
			finding.Optional, finding.Fix = len(users) == 0, "install "+probe[1]+", or add its folder to PATH"
			if len(users) > 0 {
				finding.Fix += "; it runs " + scrub.Line(strings.Join(users, ", "), 200)
			}
		}
		findings = append(findings, finding)
	}
	confined := try(ctx, scope, "sandbox", &sandbox.Policy{Hidden: []string{scope.Home}}, []string{"sh", "-c", "echo read-only blocks are confined"})
	if !confined.OK {
		confined.Optional, confined.Fix = true, "none is needed: without a sandbox, read-only blocks ask before they run"
	}
	return append(findings, confined)
}

func try(ctx context.Context, scope *adapters.Scope, name string, policy *sandbox.Policy, argv []string) adapters.Finding {
	finding := adapters.Finding{Kind: "runtime", Name: name}
	if path, _ := scope.Env.LookPath(argv[0]); scope.Snapshot.InWorkspace(path) {
		finding.OK, finding.Detail = true, path+" is the project's own, so it was not started; blocks that use it ask first"
		return finding
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	var said strings.Builder
	cmd := proc.Command(ctx, "/", scope.Env.Minimal(), argv...)
	cmd.Sandbox, cmd.Stdout, cmd.Stderr = policy, &said, &said
	err := cmd.Run()
	if finding.OK = err == nil; err != nil {
		cause, _ := fault.CauseAndFix(err)
		said.WriteString(" " + cause)
	}
	finding.Detail = scrub.Line(said.String(), 200)
	return finding
}
