package sandbox

import "errors"

// Available says why this machine cannot enforce a policy.
func Available() error { return errors.New("there is no sandbox on Windows") }

// Prepare fails.
func Prepare(Policy) (*Seal, error) { return nil, Available() }
