package upstream

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"

	"errandry/internal/fault"
	"errandry/internal/proc"
	"errandry/internal/scrub"
)

// maxMessage bounds one message, and the noise between two. A server that
// passes it is stopped.
const maxMessage = 32 << 20

// spawn starts a server under the supervisor. The connection ends with the
// process, and the process with the connection.
func (c *conn) spawn(l launch) (transport.Interface, error) {
	_ = os.Mkdir(l.dir, 0o700) // Start reports a folder that is still missing
	cmd, stderr := proc.Command(c.life, l.dir, l.env, l.argv...), &scrub.Tail{}
	stdout, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer sink.Close()
	cmd.Stdout, cmd.Stderr = sink, stderr
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	c.running.Go(func() {
		defer stdout.Close()
		exit := cmp.Or(cmd.Wait(), errors.New("exit status 0"))
		said := strings.Fields(l.secrets.Text(stderr.Last(2 << 10)))
		last := strings.Join(said[max(len(said)-60, 0):], " ")
		c.end(fault.New(fault.Unavailable, "it stopped (%s); run its command by hand to see why", strings.TrimSuffix(exit.Error()+": "+last, ": ")))
	})
	lines := bufio.NewScanner(stdout)
	lines.Buffer(make([]byte, 0, 64<<10), maxMessage)
	return transport.NewIO(&messages{conn: c, lines: lines, secrets: l.secrets}, stdin, nil), nil
}

// messages is a server's standard output, less whatever is not the protocol.
type messages struct {
	conn    *conn
	lines   *bufio.Scanner
	secrets *scrub.Secrets
	pending []byte
}

func (m *messages) Read(into []byte) (int, error) {
	for noise := 0; len(m.pending) == 0; {
		if noise > maxMessage || !m.lines.Scan() {
			if noise > maxMessage || errors.Is(m.lines.Err(), bufio.ErrTooLong) {
				m.conn.end(fault.New(fault.TooLarge, "it was stopped for printing over %d MiB at once; ask it for less", maxMessage>>20))
			}
			<-m.conn.life.Done() // callers then get the cause, not a bare end of file
			return 0, io.EOF
		}
		stray := m.lines.Bytes()
		if start := bytes.IndexByte(stray, '{'); start >= 0 && bytes.Contains(stray, []byte(`"jsonrpc"`)) {
			stray, m.pending = stray[:start], append(bytes.Clone(stray[start:]), '\n')
		}
		noise += len(stray) + 64 // so that a flood of short lines is cut off soon too
		if m.conn.noise.Load() == nil && len(bytes.TrimSpace(stray)) > 0 {
			m.conn.noise.Store(new(scrub.Line(m.secrets.Text(string(stray)), 120)))
		}
	}
	n := copy(into, m.pending)
	m.pending = m.pending[n:]
	return n, nil
}
