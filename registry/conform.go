package registry

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agnivade/levenshtein"
	"gopkg.in/yaml.v3"

	"errandry/internal/suggest"
)

// unknownKeys says what becomes of a key that no field has.
type unknownKeys int

const (
	rejectUnknown unknownKeys = iota
	// rejectTypos suits manifests, which carry keys for other hosts: it refuses
	// only a key that is a slip away from one of ours.
	rejectTypos
	ignoreUnknown
)

func decodeNode(node *yaml.Node, into any, unknown unknownKeys) error {
	if err := unknown.conform(node, reflect.TypeOf(into), "this value"); err != nil {
		return err
	}
	if err := node.Decode(into); err != nil {
		return yamlProblem(err)
	}
	return nil
}

// conform rewrites a node to the spelling that the type expects, and says in a
// person's words where its shape is wrong.
func (u unknownKeys) conform(node *yaml.Node, t reflect.Type, name string) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Struct && node.Kind == yaml.MappingNode && len(fieldsOf(t)) > 0 {
		return u.conformStruct(node, fieldsOf(t))
	}
	if isNull(node) || t == reflect.TypeFor[yaml.Node]() || reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.Unmarshaler]()) {
		return nil
	}
	switch t.Kind() {
	case reflect.Interface:
		return nil
	case reflect.Struct, reflect.Map:
		if node.Kind != yaml.MappingNode {
			return notAMapping(node, name)
		}
		for i := 0; t.Kind() == reflect.Map && i < len(node.Content); i += 2 {
			if err := u.conform(node.Content[i+1], t.Elem(), node.Content[i].Value); err != nil {
				return err
			}
		}
		return nil
	case reflect.Slice:
		return u.conformList(node, t.Elem(), name)
	default:
		return conformScalar(node, t, name)
	}
}

func notAMapping(node *yaml.Node, name string) *Problem {
	return problemAt(node, "%s must hold keys and values", name).hint("write each as `key: value`, with a space after the colon")
}

func (u unknownKeys) conformList(node *yaml.Node, item reflect.Type, name string) error {
	// One word can only mean a list of one. Several could be one item or many.
	if node.Kind == yaml.ScalarNode && !strings.ContainsAny(node.Value, " ,") {
		word := *node
		*node = yaml.Node{Kind: yaml.SequenceNode, Line: word.Line, Content: []*yaml.Node{&word}}
	}
	if node.Kind != yaml.SequenceNode {
		return problemAt(node, "%s must be a list", name).hint("write it as [first, second]")
	}
	for _, child := range node.Content {
		if isNull(child) && item.Kind() == reflect.String && child.Value != "" {
			child.Tag = "!!str" // the decoder would drop an argument such as ~
		}
		if err := u.conform(child, item, "each item of "+name); err != nil {
			return err
		}
	}
	return nil
}

func conformScalar(node *yaml.Node, t reflect.Type, name string) error {
	want := "a number"
	switch t.Kind() {
	case reflect.String:
		if node.Kind != yaml.ScalarNode {
			return problemAt(node, "%s must be text", name).hint("put quotes around it")
		}
		return nil
	case reflect.Bool:
		want = "true or false"
	case reflect.Int, reflect.Int64:
		want = "a whole number"
	}
	node.Tag, node.Style, node.Value = "", 0, strings.ToLower(strings.TrimSpace(node.Value))
	value := reflect.New(t)
	if isNull(node) || node.Decode(value.Interface()) != nil || value.Elem().CanInt() && node.ShortTag() != "!!int" {
		return problemAt(node, "%s must be %s, not %.40q", name, want, node.Value)
	}
	return nil
}

func (u unknownKeys) conformStruct(node *yaml.Node, fields map[string]field) error {
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		known, ok := fields[fold(key.Value)]
		if !ok {
			if err := u.judge(key, fields); err != nil {
				return err
			}
			continue
		}
		if seen[known.key] {
			return problemAt(key, "%q is set twice", known.key).hint("keep one of them")
		}
		key.Value, seen[known.key] = known.key, true
		if err := u.conform(pair[1], known.Type, known.key); err != nil {
			return err
		}
	}
	return nil
}

func (u unknownKeys) judge(key *yaml.Node, fields map[string]field) error {
	var keys []string
	typo, written := false, fold(key.Value)
	for folded, known := range fields {
		keys = append(keys, known.key)
		typo = typo || isSlip(written, folded)
	}
	if u == ignoreUnknown || u == rejectTypos && !typo {
		return nil
	}
	slices.Sort(keys)
	hint := cmp.Or(strings.Trim(suggest.Hint(key.Value, keys), " ()"), "the keys here are "+strings.Join(keys, ", "))
	return problemAt(key, "unknown key %.64q", key.Value).hint(hint)
}

// onlyShown are the keys whose loss would change nothing about a run.
var onlyShown = []string{"author", "tags", "version", "description", "dependencies"}

// isSlip reports whether a key is one letter, or a swap of two, from one that matters.
func isSlip(written, key string) bool {
	if len(written) > len(key)+1 || slices.Contains(onlyShown, key) {
		return false
	}
	distance := levenshtein.ComputeDistance(written, key)
	return distance == 1 || distance == 2 && len(written) == len(key) && len(key) > 5
}

// fold reduces entryPoint, entry_point and "Entry Point" to one spelling.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, word)
}

// oneOf returns the choice that a word spells, in whatever letter case.
func oneOf(word string, choices ...string) (string, bool) {
	for _, choice := range choices {
		if fold(choice) == fold(word) {
			return choice, true
		}
	}
	return word, false
}

type field struct {
	reflect.Type
	key string
}

var fieldCache sync.Map

// fieldsOf returns a struct's tagged fields, by folded key.
func fieldsOf(t reflect.Type) map[string]field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.(map[string]field)
	}
	fields := map[string]field{}
	for f := range t.Fields() {
		switch key, options, _ := strings.Cut(f.Tag.Get("yaml"), ","); {
		case options == "inline" && f.Type.Kind() == reflect.Struct:
			maps.Copy(fields, fieldsOf(f.Type))
		case key != "" && key != "-":
			fields[fold(key)] = field{f.Type, key}
		}
	}
	fieldCache.Store(t, fields)
	return fields
}
