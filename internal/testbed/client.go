package testbed

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"errandry/internal/outbox"
)

// Args is a JSON object.
type Args = map[string]any

// Form answers an elicitation, given its params. A nil result is no answer.
type Form func(params gjson.Result) (result any)

// Choose is a person who picks a decision in every form.
func Choose(decision string) Form {
	return func(gjson.Result) any { return Args{"action": "accept", "content": Args{"decision": decision}} }
}

// Client is a bare MCP client on stdio. It is lean enough to time servers with,
// and can send what no SDK would. It is safe for concurrent use.
type Client struct {
	T   T
	Cmd *exec.Cmd
	// Notifications receives the server's, while there is room.
	Notifications chan gjson.Result

	form  Form
	stdin io.Closer
	out   *outbox.Outbox
	gone  chan struct{}

	mu      sync.Mutex
	last    int64
	replies map[int64]chan gjson.Result
}

// Connect starts `errandry mcp` and initialises it. With a nil form, the client
// declares that it has none.
func (b *Bed) Connect(form Form) *Client {
	b.T.Helper()
	return Dial(b.T, b.Command("mcp"), form)
}

// Dial is Connect for any MCP server.
func Dial(t T, cmd *exec.Cmd, form Form) *Client {
	t.Helper()
	c, capabilities := Start(t, cmd, form), Args{}
	if form != nil {
		capabilities["elicitation"] = Args{}
	}
	c.Request("initialize", Args{"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": Args{"name": "testbed", "version": "1"}})
	c.Send(Args{"jsonrpc": "2.0", "method": "notifications/initialized"})
	return c
}

// Start starts a server, and says nothing to it.
func Start(t T, cmd *exec.Cmd, form Form) *Client {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	Must(t, err)
	stdout, err := cmd.StdoutPipe()
	Must(t, err)
	Must(t, cmd.Start())
	c := &Client{
		T: t, Cmd: cmd, Notifications: make(chan gjson.Result, 1024), form: form,
		stdin: stdin, out: outbox.New(stdin), gone: make(chan struct{}), replies: map[int64]chan gjson.Result{},
	}
	go c.listen(stdout)
	t.Cleanup(c.Close)
	return c
}

// Close ends the server's input, and waits for it to exit.
func (c *Client) Close() {
	_ = c.stdin.Close()
	select {
	case <-c.gone:
	case <-time.After(Patience / 4):
		c.T.Errorf("the server did not exit at the end of its input")
		_ = c.Cmd.Process.Kill()
	}
}

func (c *Client) listen(stdout io.Reader) {
	defer close(c.gone)
	defer c.Cmd.Wait() //nolint:errcheck // a test that cares looks at ProcessState
	for lines := bufio.NewReaderSize(stdout, 64<<10); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		message := gjson.Parse(line)
		id := message.Get("id")
		c.mu.Lock()
		reply := c.replies[id.Int()]
		c.mu.Unlock()
		switch method := message.Get("method").Str; {
		case !gjson.Valid(line) || message.Get("jsonrpc").Str != "2.0":
			c.T.Errorf("standard output carried something that is not the protocol: %q", line)
		case method == "" && reply != nil:
			reply <- message
		case method == "elicitation/create" && c.form != nil:
			go func() {
				if result := c.form(message.Get("params")); result != nil {
					c.Send(Args{"jsonrpc": "2.0", "id": json.RawMessage(id.Raw), "result": result})
				}
			}()
		default:
			select {
			case c.Notifications <- message:
			default:
			}
		}
	}
}

// Send writes a message: bytes as they are, and anything else as JSON.
func (c *Client) Send(message any) {
	line, ok := message.([]byte)
	if !ok {
		line = []byte(encode(message))
	}
	_ = c.out.Send(line, []byte("\n")) // a server that is gone shows in the replies
}

// Exchange sends a request, and returns the whole response.
func (c *Client) Exchange(method string, params any) (gjson.Result, error) {
	reply := make(chan gjson.Result, 1)
	c.mu.Lock()
	c.last++
	id := c.last
	c.replies[id] = reply
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.replies, id)
	}()
	c.Send(Args{"jsonrpc": "2.0", "id": id, "method": method, "params": params})
	over := time.NewTimer(Patience)
	defer over.Stop()
	select {
	case response := <-reply:
		return response, nil
	case <-c.gone:
		return gjson.Result{}, errors.New("the server exited during " + method)
	case <-over.C:
		return gjson.Result{}, errors.New("no answer to " + method)
	}
}

// Request returns the result of a request that must succeed.
func (c *Client) Request(method string, params any) gjson.Result {
	c.T.Helper()
	response, err := c.Exchange(method, params)
	Must(c.T, err)
	if failure := response.Get("error"); failure.Exists() {
		c.T.Fatalf("%s: %s", method, failure.Raw)
	}
	return response.Get("result")
}

// Notified waits for a message of the server's that has this method.
func (c *Client) Notified(method string) gjson.Result {
	c.T.Helper()
	for over := time.After(Patience); ; {
		select {
		case message := <-c.Notifications:
			if message.Get("method").Str == method {
				return message
			}
		case <-over:
			c.T.Fatalf("no %s came", method)
		}
	}
}

func encode(value any) string {
	doc, _ := json.Marshal(value)
	return string(doc)
}
