package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// Available says why this machine cannot enforce a policy, if it cannot.
func Available() error {
	_, err := os.Stat(sandboxExec)
	return err
}

// Prepare writes the policy as a profile, in which the last rule that matches
// wins. Paths are parameters, so that none is read as part of the profile.
func Prepare(policy Policy) (*Seal, error) {
	policy = policy.resolved()
	prefix := []string{sandboxExec}
	profile := []string{
		"(version 1)", "(allow default)", "(deny file-write* network* appleevent-send lsopen)",
		"(deny signal)", "(allow signal (target same-sandbox))",
	}
	add := func(rule string, paths []string) {
		for _, path := range paths {
			name := fmt.Sprint("P", len(prefix))
			prefix = append(prefix, "-D", name+"="+path)
			profile = append(profile, fmt.Sprintf("(%s (subpath (param %q)))", rule, name))
		}
	}
	// An exception must not uncover a hidden folder that lies inside it.
	inside := func(path string) bool {
		return slices.ContainsFunc(policy.Hidden, func(hidden string) bool { return strings.HasPrefix(path, hidden+"/") })
	}
	outside := func(path string) bool { return !inside(path) }
	add("allow file-write*", slices.Concat(policy.Writable, devices, []string{"/dev/fd"}))
	add("deny file-read-data file-write*", policy.Hidden)
	add("allow file-read-data", slices.DeleteFunc(policy.Readable, outside))
	add("allow file-read-data file-write*", slices.DeleteFunc(policy.Writable, outside))
	if policy.Network {
		profile = append(profile, `(allow network* (remote ip) (local ip) (literal "/private/var/run/mDNSResponder"))`)
	}
	return &Seal{Prefix: append(prefix, "-p", strings.Join(profile, "\n"))}, Available()
}

// Enter is for systems whose seal has Rules.
func Enter(int, bool) error { return errors.ErrUnsupported }
