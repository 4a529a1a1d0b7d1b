package proc

import (
	"os"
	"os/exec"
	"syscall"
)

const shelterName = "errandry-shelter"

func init() {
	if os.Args[0] == shelterName {
		os.Exit(shelter(os.Args[1:]))
	}
}

// Sheltered prepares a program of the user's, such as their browser, that must
// outlive this process. What it leaves running is adopted by a stand-in parent,
// and so is never taken for the remains of a task.
func Sheltered(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(self())
	cmd.Args = append([]string{shelterName, program}, args...)
	ends, err := lifeline()
	cmd.ExtraFiles, cmd.Err = ends[:1], err
	return cmd
}

func shelter(argv []string) int {
	becomeReaper()
	syscall.CloseOnExec(lifelineFD)
	child, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		return 127
	}
	go func() {
		awaitParentsDeath()
		os.Exit(0)
	}()
	return reap(child, make(chan struct{}))
}
