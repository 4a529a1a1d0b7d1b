//go:build !linux

package proc

// KillMarked does nothing: only Linux shows another process's environment plainly.
func (c *Cmd) KillMarked(_, _, _ string) {}
