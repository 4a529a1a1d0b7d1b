package script

import (
	"bytes"
	"io"
	"regexp"
	"sync"

	"errandry/internal/fault"
	"errandry/internal/scrub"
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
	tail     scrub.Tail // of standard error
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
	if early := o.tail.Last(tailSize); early != "" {
		o.emit([]byte(early + "\n"))
	}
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
	_, _ = o.tail.Write(piece)
}

// lastWords quotes the end of the log, for the message of a failure.
func (o *output) lastWords(sandboxed bool) string {
	words := o.tail.Last(tailSize)
	if words == "" {
		return "; `output` with stream log shows what it logged"
	}
	if sandboxed && regexp.MustCompile(`(?i)permission denied|not permitted|EACCES|EAI_AGAIN|name resolution|could not resolve`).MatchString(words) {
		words += "\n(It ran in the sandbox. A read-only block can write only under $TMPDIR, and needs `network: true` for the network.)"
	}
	return ": " + words
}
