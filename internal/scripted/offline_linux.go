package scripted

import (
	"log"
	"os"
	"os/exec"
	"syscall"
)

const offlineMark = "ERRANDRY_TEST_OFFLINE"

// Offline, called first in main or TestMain, runs the program again in a network
// that has only loopback, so that a real agent can reach nothing but its script.
// Without the right to make such a network, the program goes on as it is.
func Offline() {
	if os.Getenv(offlineMark) != "" {
		return
	}
	self, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	cmd := exec.Command("sh", append([]string{"-c", `ip link set lo up && exec "$@"`, "sh", self}, os.Args[1:]...)...)
	cmd.Env = append(os.Environ(), offlineMark+"=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if _, err := exec.LookPath("ip"); err != nil || cmd.Start() != nil {
		return
	}
	_ = cmd.Wait() // the exit code says it all
	os.Exit(cmd.ProcessState.ExitCode())
}
