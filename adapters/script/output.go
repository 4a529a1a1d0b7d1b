package script

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"sync"

	"errandry/internal/fault"
)

// MaxResult is the size of the largest result.
const MaxResult = 16 << 20

// tailSize is how much of the log an error message quotes.
const tailSize = 1200

var errTooLarge = fault.New(fault.TooLarge, "the script's result is larger than 16 MiB, so it was stopped; write large output to a file, or to standard error")

// output sorts what a process prints into its result and its log.
type output struct {
	overflow func()

	mu       sync.Mutex
	log      io.Writer // nil while the process is a spare
	marker   []byte
	function bool // the marker was seen, so standard output is log
	result   []byte
	tail     []byte // the end of standard error
	clipped  bool
}

type writerFunc func(piece []byte)

func (f writerFunc) Write(piece []byte) (int, error) {
	f(piece)
	return len(piece), nil
}

func (o *output) attach(log io.Writer, marker string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.log, o.marker = log, []byte(marker)
	o.emit(o.tail)
}

func (o *output) emit(piece []byte) {
	if o.log != nil && len(piece) > 0 {
		_, _ = o.log.Write(piece)
	}
}

func (o *output) stdout(piece []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.function:
		o.emit(piece)
		return
	case len(o.result)+len(piece) > MaxResult:
		o.overflow()
		return
	}
	from := max(len(o.result)-len(o.marker), 0)
	o.result = append(o.result, piece...)
	if at := bytes.Index(o.result[from:], o.marker); at >= 0 && len(o.marker) > 0 {
		o.emit(o.result[:from+at])
		o.emit(o.result[from+at+len(o.marker):])
		o.function, o.result = true, nil
	}
}

func (o *output) stderr(piece []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.emit(piece)
	if o.tail = append(o.tail, piece...); len(o.tail) > tailSize {
		o.tail, o.clipped = o.tail[:copy(o.tail, o.tail[len(o.tail)-tailSize:])], true
	}
}

// lastWords quotes the end of the log, for the message of a failure.
func (o *output) lastWords(sandboxed bool) string {
	words := string(o.tail)
	if o.clipped { // the cut could have left half of a secret, which would not be masked
		_, words, _ = strings.Cut(words, "\n")
	}
	if words = strings.TrimSpace(words); words == "" {
		return "; `output` with stream log shows what it logged"
	}
	if sandboxed && regexp.MustCompile(`(?i)permission denied|not permitted|EACCES|EAI_AGAIN|name resolution|could not resolve`).MatchString(words) {
		words += "\n(It ran in the sandbox. A read-only block can write only under $TMPDIR, and needs `network: true` for the network.)"
	}
	return ": " + words
}
