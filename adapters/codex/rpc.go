package codex

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"errandry/adapters/agent"
)

const (
	// answerWithin bounds a call. None of them waits for the model.
	answerWithin = time.Minute
	maxMessage   = 64 << 20
)

type object = map[string]any

// message is a line of JSON-RPC as Codex speaks it, with no "jsonrpc" member.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *refusal        `json:"error"`
}

// refusal is Codex's error reply. Most share a code, so only the words tell them apart.
type refusal struct {
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

func refusedWith(err error, words string) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && strings.Contains(refused.Message, words)
}

// conn is the calls to one server.
type conn struct {
	// lost ends, with the reason as its cause, when the server is of no more use.
	lost context.Context
	lose context.CancelCauseFunc

	writing sync.Mutex
	out     *json.Encoder
	nextID  atomic.Int64
	pending sync.Map // the channel of each reply, by id
}

// send fails only when the server is gone, which read notices.
func (c *conn) send(value object) {
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = c.out.Encode(value)
}

// call sends a request, and decodes its reply into result unless that is nil.
func (c *conn) call(ctx context.Context, method string, params object, result any) error {
	id, reply := c.nextID.Add(1), make(chan message, 1)
	key := strconv.FormatInt(id, 10)
	c.pending.Store(key, reply)
	defer c.pending.Delete(key)
	go c.send(object{"id": id, "method": method, "params": params}) // a frozen server blocks the write
	select {
	case m := <-reply:
		if m.Error != nil {
			return m.Error
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(answerWithin):
		c.lose(agent.Failure(agent.Died, name, "it did not answer "+method))
	case <-c.lost.Done():
	}
	return context.Cause(c.lost)
}

// read delivers replies, and hands everything else to handle, in order.
func (c *conn) read(in io.Reader, handle func(message)) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		var m message
		if json.Unmarshal(lines.Bytes(), &m) != nil {
			continue // a wrapper script's greeting
		}
		if m.Method != "" {
			handle(m)
		} else if reply, ok := c.pending.LoadAndDelete(string(m.ID)); ok {
			reply.(chan message) <- m
		}
	}
	return lines.Err()
}
