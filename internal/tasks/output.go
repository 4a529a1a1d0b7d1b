package tasks

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"errandry/internal/plainjson"
	"errandry/internal/scrub"
)

// The streams that the lifecycle writes.
const (
	LogStream    = "log"
	ResultStream = "result"
)

const (
	resultInline = 8 << 10 // a longer result is shortened in the task, and whole in its stream

	logLimit = 64 << 20 // the start of a log that is kept
	logTail  = 64 << 10 // and, past that, its end
	logBatch = 256 << 10
	logDelay = 40 * time.Millisecond
)

// ResultText is a result as the result stream holds it: a string as itself,
// and anything else as JSON.
func ResultText(result json.RawMessage) []byte {
	var text string
	if len(result) > 0 && result[0] == '"' && json.Unmarshal(result, &text) == nil {
		return []byte(text)
	}
	return result
}

// outcome is a run's result, ready to store.
type outcome struct {
	inline json.RawMessage
	whole  []byte // nil if inline is whole
}

func (r *run) encode(result any) outcome {
	if result == nil {
		return outcome{}
	}
	doc := scrubbed(result, &r.secrets)
	if inline, cut := plainjson.Fit(doc, resultInline); cut {
		return outcome{inline, ResultText(doc)}
	}
	return outcome{inline: doc}
}

func (o outcome) store(c *Change) {
	c.Task.Result, c.Task.Truncated = o.inline, o.whole != nil
	if o.whole != nil {
		c.Chunks = append(c.Chunks, Chunk{TaskID: c.Task.ID, Stream: ResultStream, Data: o.whole})
	}
}

// logStream is a run's log. It stores in batches, and makes a writer that
// outruns the store wait, so memory stays flat whatever a script prints.
type logStream struct {
	run *run

	mu       sync.Mutex
	scrubber scrub.Stream
	batch    []byte
	timer    *time.Timer
	opened   bool
	closed   bool
	size     int64 // bytes stored
	taken    int64 // bytes written
	tail     []byte
	lost     error // why a batch is missing
}

func (s *logStream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return len(p), nil
	}
	if !s.opened {
		s.opened, s.scrubber.Secrets = true, &s.run.secrets
		if s.run.attempt > 1 {
			s.size, s.lost = s.run.life.store.Size(context.Background(), s.run.id, LogStream)
		}
	}
	s.taken += int64(len(p))
	if s.size >= logLimit {
		s.tail = append(s.tail, p...)
		if extra := len(s.tail) - logTail; extra > logTail {
			s.tail = append(s.tail[:0], s.tail[extra:]...)
		}
		return len(p), nil
	}
	s.batch = append(s.batch, s.scrubber.Next(p)...)
	if len(s.batch) >= logBatch {
		s.flush()
	} else if s.timer == nil {
		s.timer = time.AfterFunc(logDelay, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.timer = nil
			s.flush()
		})
	}
	return len(p), nil
}

// flush stores the batch, or drops it: a log is not worth stalling a task for.
func (s *logStream) flush() {
	if len(s.batch) == 0 {
		return
	}
	if s.lost != nil {
		s.batch = append(fmt.Appendf(nil, "\n[part of the log is missing: %v]\n", s.lost), s.batch...)
	}
	chunk := Chunk{TaskID: s.run.id, Stream: LogStream, Offset: s.size, Data: s.batch}
	err := s.run.life.store.Commit(context.Background(), &Change{Chunks: []Chunk{chunk}})
	if err == nil {
		s.size += int64(len(s.batch))
	} else if s.lost == nil {
		slog.Warn("cannot store a log", "task", s.run.id, "error", err)
	}
	s.batch, s.lost = nil, err
}

func (s *logStream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if !s.opened {
		return
	}
	if len(s.tail) < logTail {
		s.batch = append(s.batch, s.scrubber.Next(s.tail)+s.scrubber.Rest()...)
	} else {
		// The tail may begin inside a secret, which would not be recognised.
		tail := s.run.secrets.Text(string(s.tail))
		tail = tail[scrub.Boundary(tail, len(tail)/8):]
		s.batch = fmt.Appendf(s.batch, "\n[the log reached %d MiB, of %d MiB written; its end follows]\n%s", logLimit>>20, s.taken>>20, tail)
	}
	s.flush()
}
