// Package e2e tests the built binary from outside: through real MCP clients,
// the command line and a browser.
package e2e

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"errandry/internal/scripted"
	"errandry/internal/testbed"
)

type args = testbed.Args

func TestMain(m *testing.M) {
	scripted.Offline()
	// These tests mostly wait for other processes, so more run than there are cores.
	_ = flag.Set("test.parallel", "6")
	os.Exit(m.Run())
}

// newBed starts a parallel test on a machine of its own.
func newBed(t *testing.T) *testbed.Bed {
	t.Helper()
	t.Parallel()
	return testbed.New(t)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%.4000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q must not be in:\n%.4000s", part, text)
		}
	}
}
