package testbed

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"errandry/internal/outside"
)

// Postgres is a PostgreSQL server of the test's own, on loopback.
type Postgres struct {
	URL string
	t   T
	dir string
}

// StartPostgres makes a cluster and starts it. It is removed at the end.
func StartPostgres(t T) *Postgres {
	t.Helper()
	outside.Program(t, "initdb")
	dir, err := os.MkdirTemp("", "postgres")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		Must(t, exec.Command("chown", "postgres", dir).Run())
	}
	port := freePort(t)

	p := &Postgres{URL: fmt.Sprintf("postgres://errandry@127.0.0.1:%d/postgres?sslmode=disable", port), t: t, dir: dir}
	p.run("initdb", "--no-sync", "--auth=trust", "--username=errandry", "--encoding=UTF8")
	p.run("pg_ctl", "start", "--log=log", "-o", fmt.Sprintf("-c listen_addresses=127.0.0.1 -c port=%d -c unix_socket_directories= -c max_connections=200", port))
	t.Cleanup(func() { p.run("pg_ctl", "stop", "--mode=immediate") })
	return p
}

// freePort picks from below the ports that the system hands out, since one of
// those could go to another test before the server has started, or restarted.
func freePort(t T) (port int) {
	t.Helper()
	Eventually(t, "a port is free", func() bool {
		port = 10_000 + rand.IntN(22_000)
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && listener.Close() == nil
	})
	return port
}

// Crash restarts the server without a clean shutdown.
func (p *Postgres) Crash() { p.run("pg_ctl", "restart", "--mode=immediate", "--log=log") }

func (p *Postgres) run(program string, args ...string) {
	p.t.Helper()
	argv := append([]string{outside.Program(p.t, program), "-D", filepath.Join(p.dir, "data")}, args...)
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		argv = append([]string{"setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"}, argv...)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8"}
	if output, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(p.dir, "log"))
		p.t.Fatalf("%s: %v\n%s%s", program, err, output, log)
	}
}
