package deterministic_test

import (
	"strings"
	"testing"

	"errandry/adapters/deterministic"
	"errandry/registry"
)

func TestABadScriptNamesItsStep(t *testing.T) {
	for text, want := range map[string]string{
		`[{say: a}, {say: b, write: c}]`:      "step 2 of the script needs exactly one",
		`[{write: ../outside}]`:               "inside the workspace",
		`[{delete: .GIT/config}]`:             "outside .git",
		`[{say: a, then: [{say: b}]}]`:        "only when and ask",
		`[{delete: a, content: b}]`:           "only write takes",
		`[{ask: make, then: [{wait: soon}]}]`: "under step 1: step 1 of the script must wait for a duration",
	} {
		var script deterministic.Script
		if err := registry.Decode([]byte(text), &script); err != nil {
			t.Fatal(err)
		}
		if err := script.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
