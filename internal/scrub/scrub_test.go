package scrub_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"errandry/internal/scrub"
)

func secrets() *scrub.Secrets {
	var s scrub.Secrets
	s.Add("hunter2", "hunter2-long", "a/b \"c\"\n", "on", "123456")
	return &s
}

func TestText(t *testing.T) {
	for in, want := range map[string]string{
		"plain\n\ttext é":                "plain\n\ttext é",
		"\x1b[31mred\x1b[0m\r\n":         "red\n",
		"\x1b]0;title\x07after":          "after",
		"a\u202eb\u0085\x00\xff":         "ab\uFFFD",
		"hunter2-long and hun\x1b[mter2": "[redacted] and [redacted]",
		"?key=a%2Fb+%22c%22 is on":       "?key=[redacted] is on",
	} {
		if got := secrets().Text(in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestRevealSpellsOutWhatWouldBeHidden(t *testing.T) {
	if got, want := scrub.Reveal("rm\r\u202e\x1b[2K é"), `rm\r\u202e\x1b[2K é`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestJSONKeepsOrderAndSpelling(t *testing.T) {
	in := `{"z": 1.10, "hunter2":["\u0068unter2", "\u00e9\u001b[1m", 123456, 1e400], "a":"\\"}`
	want := `{"z": 1.10, "[redacted]":["[redacted]", "é", "[redacted]", 1e400], "a":"\\"}`
	if got := string(secrets().JSON([]byte(in))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"a":["hunter2",null,-1.5e3,"\"\\\ud83d"]}`)
	f.Add("\"\xff\"")
	f.Add("\"\\n\xff\"")
	f.Fuzz(func(t *testing.T, doc string) {
		if !json.Valid([]byte(doc)) {
			return
		}
		if clean := secrets().JSON([]byte(doc)); !json.Valid(clean) || !utf8.Valid(clean) || strings.Contains(string(clean), "hunter2") {
			t.Errorf("%q became %q", doc, clean)
		}
	})
}

// However text is cut into pieces, no secret and no control character gets through.
func FuzzStream(f *testing.F) {
	for size := range uint8(6) {
		f.Add("é日本 hunter2 \x1b[31mhun\x1b[0mter2\x1b]0;t\x07 hunte", size)
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		stream := scrub.Stream{Secrets: secrets()}
		var out strings.Builder
		for rest := text; rest != ""; {
			n := min(int(size)+1, len(rest))
			out.WriteString(stream.Next([]byte(rest[:n])))
			rest = rest[n:]
		}
		clean := out.String() + stream.Rest()
		if strings.Contains(clean, "hunter2") || clean != scrub.Text(clean) || utf8.ValidString(text) && strings.Count(clean, "\uFFFD") > strings.Count(text, "\uFFFD") {
			t.Errorf("%q became %q", text, clean)
		}
	})
}
