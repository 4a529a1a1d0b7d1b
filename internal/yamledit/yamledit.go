// Package yamledit adds to a YAML file that a person keeps. It only inserts
// text, so their comments, blank lines and line endings stay byte for byte.
package yamledit

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

const byteOrderMark = "\ufeff"

// Add sets a key, found by its path of keys, that the document does not have yet.
func Add(text string, value any, path ...string) (string, error) {
	if rest, marked := strings.CutPrefix(text, byteOrderMark); marked {
		added, err := Add(rest, value, path...)
		return byteOrderMark + added, err
	}
	if !utf8.ValidString(text) {
		return "", errors.New("it is not UTF-8 text")
	}
	place, err := locate(text, path)
	if err != nil {
		return "", err
	} else if len(place.missing) == 0 {
		return "", fmt.Errorf("line %d already sets %s", place.heading.Line, place.heading.Value)
	}
	added, err := place.insert(text, value)
	if err != nil {
		return "", err
	}
	// YAML has more forms than are worth knowing, so the result is read back.
	if after, err := locate(added, path); err != nil || len(after.missing) > 0 {
		return "", fmt.Errorf("%s is written in a way that cannot be added to", path[0])
	}
	return added, nil
}

// place is as far as a document goes along a path: to a section, and the key that heads it.
type place struct {
	section, heading *yaml.Node
	missing          []string
}

func locate(text string, path []string) (place, error) {
	var document yaml.Node
	err := yaml.Unmarshal([]byte(text), &document)
	p := place{section: &yaml.Node{}, missing: path}
	if len(document.Content) > 0 {
		p.section = document.Content[0]
	}
	for len(p.missing) > 0 {
		next := entry(p.section, p.missing[0])
		if next == nil {
			break
		}
		p = place{heading: next[0], section: next[1], missing: p.missing[1:]}
	}
	return p, err
}

func (p place) insert(text string, value any) (string, error) {
	section, heading, path := p.section, p.heading, p.missing
	lines, newline := split(text)
	at, indent := len(lines), 0
	switch {
	case section.Kind == yaml.MappingNode && section.Style == yaml.FlowStyle:
		line, pair := []rune(lines[section.Line-1]), inline(nest(path, value))
		pair = pair[1 : len(pair)-1]
		if len(section.Content) > 0 {
			pair += ", "
		}
		lines[section.Line-1] = string(line[:section.Column]) + pair + string(line[section.Column:])
		return strings.Join(lines, ""), nil
	case section.Kind != yaml.MappingNode && (section.Value != "" || len(section.Content) > 0):
		return "", fmt.Errorf("line %d does not hold keys and values", section.Line)
	case heading != nil:
		at, indent = heading.Line, heading.Column+1
	}
	if section.Kind == yaml.MappingNode {
		indent = section.Content[0].Column - 1
	}
	var block string
	for depth, key := range path {
		block += strings.Repeat(" ", indent+2*depth) + inline(key) + ":"
		if depth == len(path)-1 {
			block += " " + inline(value)
		}
		block += newline
	}
	return strings.Join(slices.Insert(lines, at, block), ""), nil
}

// split returns whole lines, numbered as YAML's parser numbers them, and the file's line ending.
func split(text string) (lines []string, newline string) {
	newline = cmp.Or(regexp.MustCompile(`\r\n?|\n`).FindString(text), "\n")
	if text != "" && strings.TrimRight(text, "\r\n") == text {
		text += newline
	}
	return regexp.MustCompile(`(?s).*?(?:\r\n?|[\n\x{85}\x{2028}\x{2029}])`).FindAllString(text, -1), newline
}

// entry returns a section's key of that name, in any letter case, and its value.
func entry(section *yaml.Node, key string) []*yaml.Node {
	for pair := range slices.Chunk(section.Content, 2) {
		if section.Kind == yaml.MappingNode && strings.EqualFold(pair[0].Value, key) {
			return pair
		}
	}
	return nil
}

func nest(path []string, value any) any {
	for _, key := range slices.Backward(path) {
		value = map[string]any{key: value}
	}
	return value
}

// inline spells a value on one line.
func inline(value any) string {
	var node yaml.Node
	_ = node.Encode(value) // only functions and channels fail
	if node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	text, _ := yaml.Marshal(&node)
	return strings.TrimSpace(string(text))
}
