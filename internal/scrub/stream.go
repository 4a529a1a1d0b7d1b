package scrub

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// longestEscape bounds how long an unfinished escape sequence is held back.
const longestEscape = 256

// Stream scrubs text that arrives in pieces. It holds back an ending that may
// be the start of a character, an escape sequence or a secret.
type Stream struct {
	Secrets *Secrets
	raw     []byte // an unfinished character or escape sequence
	clean   string // what may be the start of a secret
}

// Next takes a piece, and returns the text that is now safe to show.
func (s *Stream) Next(piece []byte) string {
	raw := append(s.raw, piece...) //nolint:gocritic // s.raw is replaced below
	whole := wholeLength(raw)
	text := s.Secrets.Text(s.clean + string(raw[:whole]))
	s.raw = bytes.Clone(raw[whole:])

	safe := len(text)
	for _, secret := range s.Secrets.list() {
		for start := max(len(text)-len(secret)+1, 0); start < safe; start++ {
			if strings.HasPrefix(secret, text[start:]) {
				safe = start
			}
		}
	}
	s.clean = text[safe:]
	return text[:safe]
}

// Rest returns what is held back, once the text has ended.
func (s *Stream) Rest() string {
	rest := s.Secrets.Text(s.clean + string(s.raw))
	s.raw, s.clean = nil, ""
	return rest
}

// wholeLength measures raw without its unfinished ending.
func wholeLength(raw []byte) int {
	if at := bytes.LastIndexByte(raw, 0x1b); at >= 0 && len(raw)-at < longestEscape {
		tail := raw[at:]
		// Two bytes that open a longer sequence also match as a short one.
		if match := escapeSequence.Find(tail); (match == nil || string(match) == "\x1b]") && bytes.IndexByte(tail, '\n') < 0 {
			return at
		}
	}
	if last := Boundary(raw, max(len(raw)-1, 0)); !utf8.FullRune(raw[last:]) {
		return last
	}
	return len(raw)
}
