package testbed

import (
	"io"
	"os/exec"
	"time"

	"github.com/creack/pty"
)

// Terminal runs an errandry command as a person does, who types the given text.
// Both of its streams are in Stdout.
func (b *Bed) Terminal(typed string, args ...string) Outcome {
	b.T.Helper()
	return b.InTerminal(b.Command(args...), typed)
}

// InTerminal is Terminal for a prepared command.
func (b *Bed) InTerminal(cmd *exec.Cmd, typed string) Outcome {
	b.T.Helper()
	screen, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	Must(b.T, err)
	defer screen.Close()
	defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
	_, _ = io.WriteString(screen, typed)
	shown, _ := io.ReadAll(screen) // it ends with an error when the command exits
	_ = cmd.Wait()
	return Outcome{Stdout: string(shown), Code: cmd.ProcessState.ExitCode()}
}
