// Package starter writes the first version of a block, capability, executor or
// hook: one that runs as it is, and shows where the author's own code goes.
package starter

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"unicode"

	"gopkg.in/yaml.v3"

	"errandry/internal/fault"
	"errandry/internal/suggest"
)

//go:embed templates
var templates embed.FS

// Kinds lists what there are starters for.
var Kinds = []string{"block", "capability", "executor", "hook"}

type language struct {
	file string
	// executor is the marketplace's executor that it needs, if any.
	executor string
}

var languages = map[string]language{
	"node": {file: "index.mjs"}, "python": {file: "main.py"}, "shell": {file: "run.sh"}, "markdown": {file: "SKILL.md"},
	"ruby": {"main.rb", "ruby"}, "perl": {"main.pl", "perl"}, "go": {"main.go", "go"},
}

var aliases = map[string]string{"js": "node", "javascript": "node", "py": "python", "sh": "shell", "bash": "shell", "md": "markdown", "golang": "go"}

// Request says what to write. The language is node unless it is given.
type Request struct {
	Kind, Name, Language string
	// Type is a capability's own, or the one that an executor supports.
	Type string
}

// Starter is what is to be written.
type Starter struct {
	Name string `json:"name"`
	// Path is its folder, or a hook's file, within a source.
	Path string `json:"path"`
	// Needs names an executor to install from the marketplace.
	Needs string `json:"needs,omitempty"`

	files map[string][]byte // by their paths within Path
}

// plain turns any text into a name that suits a folder and a command line.
func plain(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number) && !strings.ContainsRune("._-", r)
	})
	return strings.Trim(strings.Join(words, "-"), ".-")
}

// New renders a starter.
func New(r Request) (*Starter, error) {
	if !slices.Contains(Kinds, r.Kind) {
		return nil, fault.New(fault.InvalidInput, "there is no starter for %.32q%s; use one of: %s", r.Kind, suggest.Hint(r.Kind, Kinds), strings.Join(Kinds, ", "))
	}
	for _, word := range []string{r.Name, cmp.Or(r.Type, r.Name)} {
		if word == "" || word != plain(word) || len(word) > 64 {
			return nil, fault.New(fault.InvalidInput, "%.64q cannot be a name or a type; use up to 64 letters, digits, dots and dashes", word)
		}
	}
	spoken := strings.ToLower(cmp.Or(r.Language, "node"))
	lang, ok := languages[cmp.Or(aliases[spoken], spoken)]
	switch {
	case !ok:
		return nil, fault.New(fault.InvalidInput, "there is no starter in %.32q; use one of: %s", r.Language, strings.Join(slices.Sorted(maps.Keys(languages)), ", "))
	case lang.file == "SKILL.md" && r.Kind != "capability", lang.executor != "" && r.Kind == "executor":
		return nil, fault.New(fault.InvalidInput, "there is no %s starter in %s; use node, python or shell", r.Kind, spoken)
	case r.Type != "" && (r.Kind == "block" || r.Kind == "hook" || lang.executor != "" || lang.file == "SKILL.md"):
		return nil, fault.New(fault.InvalidInput, "--type is for executors, and for capabilities in node, python or shell")
	}

	s := &Starter{Name: r.Name, Needs: lang.executor}
	values := map[string]string{"Name": r.Name, "Type": strings.ToLower(r.Type), "Entry": lang.file, "Executor": lang.executor}
	switch r.Kind {
	case "hook":
		s.Path, s.Needs, s.files = filepath.Join("hooks", r.Name+".hook"), "", map[string][]byte{".": render("hook", values)}
	case "executor":
		values["Type"] = cmp.Or(values["Type"], strings.ToLower(r.Name))
		s.Path = filepath.Join("capabilities", "executors", r.Name)
		s.files = map[string][]byte{"executor.yaml": render("executor", values), lang.file: code("executor", lang.file)}
	case "block":
		s.Path = filepath.Join("actionblocks", r.Name)
		s.files = map[string][]byte{"actionblock.yaml": render("action", values), lang.file: code("action", lang.file)}
	default:
		return s, s.capability(values, lang)
	}
	return s, nil
}

func (s *Starter) capability(values map[string]string, lang language) error {
	kind := cmp.Or(values["Type"], lang.executor, "skill")
	s.Path, values["Type"], values["Executor"] = filepath.Join("capabilities", kind, s.Name), kind, ""
	switch {
	case slices.Contains([]string{"block", "hook", "executor", "executors"}, kind):
		return fault.New(fault.InvalidInput, "a capability's type cannot be %q; use skill, power, talent or a word of your own", kind)
	case lang.file == "SKILL.md":
		s.files = map[string][]byte{lang.file: render("skill", values)}
	case lang.executor == "" && !slices.Contains([]string{"skill", "power", "talent"}, kind):
		// What a type of the user's own needs is for its executor to say.
		values["Entry"] = ""
		s.files = map[string][]byte{"capability.yaml": render("action", values)}
	default:
		s.files = map[string][]byte{"capability.yaml": render("action", values), lang.file: code("action", lang.file)}
	}
	return nil
}

func code(role, file string) []byte {
	if strings.HasSuffix(file, ".go") {
		file += ".txt" // or it would be a package of Errandry's own
	}
	text, _ := templates.ReadFile("templates/" + role + "/" + file)
	return text
}

func render(name string, values any) []byte {
	manifests := template.Must(template.New("").Funcs(template.FuncMap{"quote": quote}).ParseFS(templates, "templates/*.tmpl"))
	var out bytes.Buffer
	if err := manifests.ExecuteTemplate(&out, name, values); err != nil {
		panic(err) // the templates are embedded, and tests render each
	}
	return out.Bytes()
}

// quote spells a value on one line of YAML.
func quote(value any) string {
	var node yaml.Node
	_ = node.Encode(value) // text and lists of text always encode
	for _, n := range append(node.Content, &node) {
		if n.Kind == yaml.SequenceNode {
			n.Style = yaml.FlowStyle
		} else if strings.ContainsFunc(n.Value, func(r rune) bool { return !unicode.IsPrint(r) }) {
			n.Style = yaml.DoubleQuotedStyle
		}
	}
	text, _ := yaml.Marshal(&node)
	return string(bytes.TrimSpace(text))
}

// Write saves starters into a source folder, provided that none of them exists.
func Write(source string, starters ...*Starter) error {
	for _, s := range starters {
		if _, err := os.Lstat(filepath.Join(source, s.Path)); err == nil {
			return fault.New(fault.Conflict, "%s exists already; choose another name, or delete it first", filepath.Join(source, s.Path))
		}
	}
	if err := os.MkdirAll(source, 0o700); err != nil { // it may be the home folder, which is private
		return err
	}
	for _, s := range starters {
		for name, text := range s.files {
			path, mode := filepath.Join(source, s.Path, name), fs.FileMode(0o644)
			if bytes.HasPrefix(text, []byte("#!")) {
				mode = 0o755
			}
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, text, mode)); err != nil {
				return err
			}
		}
	}
	return nil
}
