package install

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlFile is edited as text, table by table, since encoding it anew would lose
// its comments.
type tomlFile struct{ servers string }

func (f tomlFile) key() string { return f.servers }

func (tomlFile) parse(text []byte) (object, error) {
	doc := object{}
	err := toml.Unmarshal(text, &doc)
	if place, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := place.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return doc, err
}

func (f tomlFile) with(text []byte, entry object, newline string) ([]byte, error) {
	var tables string
	if entry != nil {
		doc, err := toml.Marshal(object{f.servers: object{serverName: entry}})
		if err != nil {
			return nil, err
		}
		tables = strings.ReplaceAll(strings.TrimPrefix(string(doc), "["+f.servers+"]\n"), "\n", newline)
	}
	spans, out := f.spans(text), string(text)
	if len(spans) == 0 {
		if out != "" && !strings.HasSuffix(out, "\n") {
			out += newline
		}
		if out != "" {
			out += newline
		}
		return []byte(out + tables), nil
	}
	for i, span := range slices.Backward(spans) {
		before, after := out[:span.start], out[span.end:]
		if i == 0 && entry != nil {
			before += tables
		} else if strings.HasSuffix(before, "\n"+newline) { // the blank line that set it apart goes too
			before = strings.TrimSuffix(before, newline)
		}
		out = before + after
	}
	return []byte(out), nil
}

type span struct{ start, end int }

// spans finds the lines of Errandry's tables. Comments that end one are left
// out, since they speak of whatever comes next.
func (f tomlFile) spans(text []byte) (spans []span) {
	var parser unstable.Parser
	parser.Reset(text)
	for ours := false; parser.NextExpression(); {
		node := parser.Expression()
		var path []string
		var last unstable.Range
		for keys := node.Key(); keys.Next(); {
			path, last = append(path, string(keys.Node().Data)), keys.Node().Raw
		}
		if node.Kind == unstable.KeyValue {
			last = node.Raw
		} else if ours = len(path) > 1 && path[0] == f.servers && path[1] == serverName; ours {
			spans = append(spans, span{start: bytes.LastIndexByte(text[:last.Offset], '\n') + 1})
		}
		if end := int(last.Offset + last.Length); ours {
			rest, _, _ := bytes.Cut(text[end:], []byte("\n"))
			spans[len(spans)-1].end = min(end+len(rest)+1, len(text))
		}
	}
	return spans
}
