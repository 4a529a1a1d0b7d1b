// Package terminal prints for people: aligned tables, colour where it is
// wanted, and nothing from outside that a terminal would act on.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"errandry/internal/scrub"
)

// Style is an ANSI graphic code.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Screen is a stream that may be a terminal.
type Screen struct {
	io.Writer
	Columns int // zero if it is not a terminal
	colour  bool
}

// Open looks at what a file is connected to.
func Open(file *os.File) *Screen {
	s := &Screen{Writer: file}
	if IsTerminal(file) {
		if s.Columns, _, _ = term.GetSize(int(file.Fd())); s.Columns <= 0 {
			s.Columns = 80
		}
		s.colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return s
}

// IsTerminal reports whether a person is on the other end of the file.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Paint styles text, where that will be shown as a style.
func (s *Screen) Paint(style Style, text string) string {
	if !s.colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Line prints a formatted line.
func (s *Screen) Line(format string, args ...any) { _, _ = fmt.Fprintf(s, format+"\n", args...) }

// Cell is a table's text with its style. Any other value is a plain cell.
type Cell struct {
	Style Style
	Text  string
}

// Table prints rows under a header, aligned. On a terminal the last column is
// cut to fit; in a pipe nothing is.
func (s *Screen) Table(header []string, rows [][]any) {
	var cells [][]Cell
	if header != nil {
		cells = append(cells, nil)
		for _, name := range header {
			cells[0] = append(cells[0], Cell{Faint, strings.ToUpper(name)})
		}
	}
	for _, row := range rows {
		line := make([]Cell, len(row))
		for i, value := range row {
			cell, ok := value.(Cell)
			if !ok {
				cell.Text = fmt.Sprint(value)
			}
			line[i] = Cell{cell.Style, scrub.Line(cell.Text, 4096)}
		}
		cells = append(cells, line)
	}
	widths := map[int]int{}
	for _, line := range cells {
		for i, cell := range line {
			widths[i] = max(widths[i], columns(cell.Text))
		}
	}
	var out strings.Builder
	for _, line := range cells {
		var text strings.Builder
		used := 0
		for i, cell := range line {
			if i == len(line)-1 && s.Columns > 0 {
				cell.Text = fit(cell.Text, max(s.Columns-used, 20))
			}
			text.WriteString(s.Paint(cell.Style, cell.Text) + strings.Repeat(" ", widths[i]-columns(cell.Text)+2))
			used += widths[i] + 2
		}
		out.WriteString(strings.TrimRight(text.String(), " ") + "\n")
	}
	_, _ = io.WriteString(s, out.String())
}

// Status shows a line that the next one replaces. An empty one clears it. It
// prints nothing where the stream is not a terminal.
func (s *Screen) Status(line string) {
	if s.Columns > 0 {
		_, _ = io.WriteString(s, "\r\x1b[K"+s.Paint(Faint, fit(scrub.Line(line, 1000), s.Columns-1)))
	}
}

func columns(text string) (n int) {
	for _, r := range text {
		n += runeColumns(r)
	}
	return n
}

func runeColumns(r rune) int {
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

func fit(text string, limit int) string {
	if columns(text) <= limit {
		return text
	}
	for i, r := range text {
		if limit -= runeColumns(r); limit < 1 {
			return text[:i] + "…"
		}
	}
	return text
}

// Span writes a duration in its one largest unit.
func Span(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(d.Milliseconds(), 0))
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0fm", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0fh", d.Hours())
	}
	return fmt.Sprintf("%.0fd", d.Hours()/24)
}
