package agent

import (
	"strings"

	"errandry/adapters"
	"errandry/registry"
)

// Examine tries each usable executor of an adapter, and reports the others.
func Examine(scope *adapters.Scope, adapter string, try func(*registry.Executor) (seen string, err error)) []adapters.Finding {
	var findings []adapters.Finding
	for _, executor := range scope.Snapshot.Executors {
		if executor.Adapter != adapter {
			continue
		}
		seen, err := try(executor)
		finding := adapters.Finding{Kind: "agent", Name: executor.Name, OK: err == nil, Detail: seen}
		if err != nil {
			finding.Detail, finding.Fix = "it is installed, but does not work", strings.TrimSuffix(err.Error(), "; then "+again)
		}
		findings = append(findings, finding)
	}
	for _, unusable := range scope.Snapshot.Unusable {
		if executor := unusable.Executor; executor.Adapter == adapter {
			findings = append(findings, adapters.Finding{
				Kind: "agent", Name: executor.Name, Detail: "not usable", Fix: unusable.Err.Error(), Optional: executor.Source == registry.Builtin,
			})
		}
	}
	return findings
}
