package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFile is JSON that may have comments and trailing commas.
type jsonFile struct{ servers string }

func (f jsonFile) key() string { return f.servers }

// tree parses text. A file with only comments in it, or nothing, is an empty object.
func tree(text []byte, newline string) (hujson.Value, error) {
	root, err := hujson.Parse(bytes.Clone(text))
	if err != nil {
		padded := strings.TrimLeft(string(text)+newline+"{}"+newline, "\r\n")
		if empty, failed := hujson.Parse([]byte(padded)); failed == nil {
			return empty, nil
		}
		return root, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if root.Value.Kind() != '{' {
		return root, errors.New("it is not a JSON object")
	}
	return root, nil
}

func (jsonFile) parse(text []byte) (doc object, err error) {
	root, err := tree(text, "\n")
	if err != nil {
		return nil, err
	}
	root.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(root.Pack()))
	decoder.UseNumber()
	return doc, decoder.Decode(&doc)
}

func (f jsonFile) with(text []byte, entry object, newline string) ([]byte, error) {
	root, err := tree(text, newline)
	if err != nil {
		return nil, err
	}
	top := root.Value.(*hujson.Object)
	l := layout{newline: newline, indent: indentOf(top)}
	i := indexOf(top, f.servers)
	if i < 0 {
		err = l.set(top, 1, f.servers, object{serverName: entry})
	} else if servers, ok := top.Members[i].Value.Value.(*hujson.Object); ok && entry == nil {
		remove(servers, serverName)
	} else if ok {
		err = l.set(servers, 2, serverName, entry)
	}
	return root.Pack(), err
}

// layout is how a file spaces its members.
type layout struct{ newline, indent string }

func indentOf(top *hujson.Object) string {
	for _, member := range top.Members {
		before := string(member.Name.BeforeExtra)
		if i := strings.LastIndexByte(before, '\n'); i >= 0 && i+1 < len(before) && strings.TrimSpace(before[i:]) == "" {
			return before[i+1:]
		}
	}
	return "  "
}

func indexOf(parent *hujson.Object, name string) int {
	return slices.IndexFunc(parent.Members, func(m hujson.ObjectMember) bool { return m.Name.Value.(hujson.Literal).String() == name })
}

// set gives a member a value. A new member goes first: at the end it would part
// the last one from the comment on its line.
func (l layout) set(parent *hujson.Object, depth int, name string, value object) error {
	margin := strings.Repeat(l.indent, depth)
	var doc bytes.Buffer
	encoder := json.NewEncoder(&doc)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, l.indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	parsed, err := hujson.Parse([]byte(strings.ReplaceAll(doc.String(), "\n", l.newline)))
	if i := indexOf(parent, name); i >= 0 {
		parent.Members[i].Value.Value = parsed.Value
		return err
	}
	if len(parent.Members) == 0 && len(parent.AfterExtra) == 0 {
		parent.AfterExtra = hujson.Extra(l.newline + margin[len(l.indent):])
	}
	parent.Members = slices.Insert(parent.Members, 0, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(l.newline + margin), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: parsed.Value},
	})
	return err
}

// remove drops a member, and keeps the comments around it.
func remove(parent *hujson.Object, name string) {
	i := indexOf(parent, name)
	if i < 0 {
		return
	}
	gone := parent.Members[i]
	parent.Members = slices.Delete(parent.Members, i, i+1)
	next := &parent.AfterExtra
	if i < len(parent.Members) {
		next = &parent.Members[i].Name.BeforeExtra
	} else if i > 0 && gone.Value.AfterExtra == nil {
		// To hujson, anything after the last value means a trailing comma.
		last := &parent.Members[i-1].Value
		gone.Name.BeforeExtra, last.AfterExtra = slices.Concat(last.AfterExtra, gone.Name.BeforeExtra), nil
	}
	if around := slices.Concat(gone.Name.BeforeExtra, gone.Value.AfterExtra); len(bytes.TrimSpace(around)) > 0 {
		*next = slices.Concat(hujson.Extra(bytes.TrimRight(around, " \t")), *next)
	}
	if len(parent.Members) == 0 && len(bytes.TrimSpace(parent.AfterExtra)) == 0 {
		parent.AfterExtra = nil
	}
}
