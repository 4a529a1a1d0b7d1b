package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"errandry/internal/plainjson"
)

// The limits of a file that a person writes. Values are counted with every
// alias expanded, which is what stops an alias bomb.
const (
	MaxFileSize = 1 << 20
	maxValues   = 20_000
	valueSize   = 256 // a longer text counts as several values
	maxDepth    = 64
)

// Decode reads a user's YAML, or JSON, into a struct. The keys of structs match
// in any letter case, with or without _ and -; the keys of maps stay as they
// are written. An unknown key is an error. Every error is a *Problem.
func Decode(text []byte, into any) error { return decode(text, into, rejectUnknown) }

func decode(text []byte, into any, unknown unknownKeys) error {
	if len(text) == 0 {
		return nil
	}
	node, err := parseYAML(text)
	if err != nil {
		return err
	}
	if node.Kind == yaml.ScalarNode && !isNull(node) {
		return notAMapping(node, "the file")
	}
	return decodeNode(node, into, unknown)
}

// readFile reads a regular file, and one byte more than parseYAML accepts.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // opening a pipe would block
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, min(info.Size(), MaxFileSize+1)))
}

// parseYAML returns the one document in text, with no alias or merge key left.
func parseYAML(text []byte) (*yaml.Node, error) {
	if len(text) > MaxFileSize {
		return nil, &Problem{Message: "the file is larger than 1 MiB", Hint: "move the data into a file of its own"}
	}
	if json.Valid(text) { // YAML has no surrogate pairs, which is how JSON escapes an emoji
		text = plainjson.Unescape(text)
	}
	found := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			budget := maxValues
			return expand(found, 0, &budget)
		case err != nil:
			return nil, syntaxProblem(err, text)
		case isNull(found):
			found = document.Content[0]
		case !isNull(document.Content[0]):
			return nil, problemAt(&document, "a second document starts here").hint("remove the --- line")
		}
	}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func expand(node *yaml.Node, depth int, budget *int) (*yaml.Node, error) {
	if *budget -= 1 + len(node.Value)/valueSize; *budget < 0 || depth > maxDepth {
		return nil, problemAt(node, "the file has more than %d values or %d levels, with its aliases expanded", maxValues, maxDepth)
	}
	if node.Kind == yaml.AliasNode {
		return expand(node.Alias, depth+1, budget)
	}
	out := *node
	out.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		var err error
		if out.Content[i], err = expand(child, depth+1, budget); err != nil {
			return nil, err
		}
	}
	if out.Kind == yaml.MappingNode {
		return &out, merge(&out)
	}
	return &out, nil
}

// merge replaces a mapping's << key with the pairs that it brings, and refuses
// a key that is written twice.
func merge(mapping *yaml.Node) error {
	var own, inherited []*yaml.Node
	seen := map[string]bool{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.Kind != yaml.ScalarNode:
			return problemAt(key, "a key must be plain text").hint("put quotes around a value that starts with { or [")
		case key.Tag == "!!merge" && value.Kind == yaml.MappingNode:
			inherited = append(inherited, value)
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			inherited = append(inherited, value.Content...)
		case seen[key.Value]:
			return problemAt(key, "%.64q is set twice", key.Value).hint("keep one of them")
		default:
			seen[key.Value], own = true, append(own, key, value)
		}
	}
	for _, other := range inherited {
		if other.Kind != yaml.MappingNode {
			return problemAt(other, "<< can only merge mappings")
		}
		for pair := range slices.Chunk(other.Content, 2) {
			if !seen[pair[0].Value] {
				seen[pair[0].Value], own = true, append(own, pair...)
			}
		}
	}
	mapping.Content = own
	return nil
}

// yamlHints turns the parser's complaints into what a person should change.
var yamlHints = [][2]string{
	{"mapping values are not allowed", "put quotes around a value that contains a colon and a space"},
	{"cannot start any token", "indent with spaces, not tabs, and put quotes around a value that starts with @ or `"},
	{"tab character", "indent with spaces, not tabs"},
	{"UTF-", "save the file as UTF-8"},
	{"control characters", "save the file as UTF-8"},
	{"alphabetic or numeric", "put quotes around a value that starts with * or &"},
	{"unknown anchor", "put quotes around a value that starts with *"},
	{"unknown escape", "use single quotes around a value that contains a backslash"},
	{"expected", "check the indentation, quotes and brackets from this line on"},
}

// syntaxProblem knows two leftovers of pasting that the parser only trips over.
func syntaxProblem(err error, text []byte) *Problem {
	if bytes.HasPrefix(text, []byte("```")) {
		return &Problem{Line: 1, Message: "the file starts with a Markdown fence", Hint: "remove the ``` lines"}
	}
	if before, _, found := bytes.Cut(text, []byte(":\u00a0")); found {
		return &Problem{Line: bytes.Count(before, []byte("\n")) + 1, Message: "a no-break space follows the colon", Hint: "replace it with a plain space"}
	}
	return yamlProblem(err)
}

func yamlProblem(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	problem := &Problem{Message: strings.TrimPrefix(err.Error(), "yaml: ")}
	if match := regexp.MustCompile(`line (\d+): (.*)`).FindStringSubmatch(problem.Message); match != nil {
		problem.Line, _ = strconv.Atoi(match[1])
		problem.Message = match[2]
	}
	for _, known := range yamlHints {
		if strings.Contains(problem.Message, known[0]) {
			return problem.hint(known[1])
		}
	}
	return problem
}
