package web

import (
	"golang.org/x/sys/windows"

	"errandry/internal/environ"
	"errandry/internal/fault"
)

// HasDesktop reports whether a browser started in env would be seen.
func HasDesktop(env environ.Env) bool { return env["SSH_CONNECTION"] == "" }

// Browse opens an address in the user's browser.
func Browse(_ environ.Env, address string) error {
	target, err := windows.UTF16PtrFromString(address)
	if err == nil {
		err = windows.ShellExecute(0, nil, target, nil, nil, windows.SW_SHOWNORMAL)
	}
	if err != nil {
		return fault.New(fault.Unavailable, "cannot open a browser: %w", err)
	}
	return nil
}
