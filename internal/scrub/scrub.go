// Package scrub makes text from outside safe to store and show: valid UTF-8,
// with no terminal control sequence and no known secret.
package scrub

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// shortestSecret keeps values such as "1" or "on" from blanking ordinary text.
const shortestSecret = 4

var escapeSequence = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[@-Z\\-_])`)

// Text removes control sequences and replaces bytes that are not UTF-8.
func Text(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapeSequence.ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if invisible(r) {
			return -1
		}
		return r
	}, text)
}

// Reveal spells out the characters that Text would remove. It is for what a
// person approves, where hiding them would misstate what is going to run.
func Reveal(text string) string {
	var out strings.Builder
	for _, r := range text {
		if invisible(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r == 0x7f || r < ' ' && r != '\n' && r != '\t'
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// Clip cuts text to at most limit bytes, between characters, and marks the cut.
func Clip(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	return text[:Boundary(text, max(limit-len(mark), 0))] + mark
}

// Line is Text on one line of at most limit bytes.
func Line(text string, limit int) string {
	return Clip(strings.Join(strings.Fields(Text(Clip(text, 4*limit))), " "), limit)
}

// Boundary moves an offset in text back to the start of its character.
func Boundary[T string | []byte](text T, offset int) int {
	for back := 1; back < utf8.UTFMax && offset > 0 && offset < len(text) && !utf8.RuneStart(text[offset]); back++ {
		offset--
	}
	return offset
}

// Secrets is a growing set of values to mask. Its zero value is empty, and it
// is safe for concurrent use.
type Secrets struct {
	mu     sync.RWMutex
	values []string // longest first, so that one inside another cannot expose the rest
}

// Add masks each value from now on, also as JSON and URLs would spell it.
func (s *Secrets) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		value = strings.TrimSpace(value)
		quoted, _ := json.Marshal(value)
		for _, form := range []string{Text(value), string(quoted[1 : len(quoted)-1]), url.QueryEscape(value)} {
			if len(form) >= shortestSecret && !slices.Contains(s.values, form) {
				s.values = append(slices.Clip(s.values), form)
			}
		}
	}
	s.values = slices.SortedFunc(slices.Values(s.values), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

func (s *Secrets) list() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.values
}

// Text is the package's Text with the secrets masked.
func (s *Secrets) Text(text string) string { return s.Mask(Text(text)) }

// Mask masks the secrets, and changes nothing else.
func (s *Secrets) Mask(text string) string {
	for _, value := range s.list() {
		text = strings.ReplaceAll(text, value, Mask)
	}
	return text
}

// JSON scrubs each string of a valid document, keys included. Everything else
// keeps its order and spelling, unless it is a secret itself.
func (s *Secrets) JSON(doc []byte) json.RawMessage {
	out := make([]byte, 0, len(doc))
	for token := range Tokens(doc) {
		text := string(token)
		if token[0] == '"' && bytes.IndexByte(token, '\\') >= 0 {
			_ = json.Unmarshal(token, &text) // the document is valid, so its strings are
		} else if token[0] == '"' {
			text = text[1 : len(text)-1]
		}
		if clean := s.Text(text); (clean != text || !utf8.Valid(token)) && token[0] > ' ' {
			token, _ = json.Marshal(clean)
		}
		out = append(out, token...)
	}
	return out
}

// Tokens cuts a valid document into its strings, literals and other bytes, as they are spelled.
func Tokens(doc []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := doc; len(rest) > 0; {
			token := rest[:tokenLength(rest)]
			if rest = rest[len(token):]; !yield(token) {
				return
			}
		}
	}
}

// tokenLength measures the string, literal or punctuation that starts doc.
func tokenLength(doc []byte) int {
	if doc[0] != '"' {
		if end := bytes.IndexAny(doc, "\"{}[]:, \t\r\n"); end >= 0 {
			return max(end, 1)
		}
		return len(doc)
	}
	end := 1
	for end < len(doc) && doc[end] != '"' {
		if doc[end] == '\\' {
			end++
		}
		end++
	}
	return min(end+1, len(doc))
}
