package registry

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
	"gopkg.in/yaml.v3"
)

const (
	longestName    = 128
	defaultVersion = "1.0.0"
)

// headerFile is what every kind of manifest may start with.
type headerFile struct {
	Name        located   `yaml:"name"`
	Version     string    `yaml:"version"`
	Description string    `yaml:"description"`
	Author      yaml.Node `yaml:"author"`
	Tags        yaml.Node `yaml:"tags"`
}

// apply lays the header over a manifest that is named after its folder.
func (h *headerFile) apply(m *Manifest) error {
	m.Name = norm.NFC.String(cmp.Or(h.Name.text, m.Name))
	m.Version = cmp.Or(strings.TrimSpace(h.Version), defaultVersion)
	m.Description = strings.TrimSpace(h.Description)
	m.Author, m.Tags = h.Author.Value, words(&h.Tags)
	return checkName("name", located{m.Name, h.Name.line})
}

func checkName(key string, name located) error {
	odd := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(`:/\`, r) }
	if len(name.text) > longestName || strings.ContainsFunc(name.text, odd) {
		return name.problem("%.64q cannot be a %s", name.text, key).hint(`use at most 128 printable characters, and none of : / \`)
	}
	return nil
}

// words reads a list that is only ever shown, so that no shape of it is an error.
func words(node *yaml.Node) (list []string) {
	if node.Kind == yaml.ScalarNode {
		return strings.FieldsFunc(node.Value, func(r rune) bool { return r == ',' || r == ' ' })
	}
	for i, child := range node.Content {
		if child.Value != "" && (node.Kind == yaml.SequenceNode || i%2 == 0) {
			list = append(list, child.Value)
		}
	}
	return list
}

// signatureFile may stand at the top of a manifest, or under its metadata.
type signatureFile struct {
	Inputs       params    `yaml:"inputs"`
	Outputs      params    `yaml:"outputs"`
	Dependencies yaml.Node `yaml:"dependencies"`
}

// policyFile is how an action or an operation may run.
type policyFile struct {
	ReadOnly *bool    `yaml:"readonly"`
	Confirm  *bool    `yaml:"confirm"`
	Timeout  Duration `yaml:"timeout"`
}

// programFile is what an action or an executor runs.
type programFile struct {
	EntryPoint located  `yaml:"entryPoint"`
	Command    []string `yaml:"command"`
	Env        []string `yaml:"env"`
}

func (p *programFile) entryPoint() (string, error) {
	entry := strings.ReplaceAll(p.EntryPoint.text, `\`, "/")
	switch {
	case entry != "" && len(p.Command) > 0:
		return "", p.EntryPoint.problem("both entryPoint and command are set").hint("keep one of them")
	case entry != "" && !filepath.IsLocal(entry):
		return "", p.EntryPoint.problem("the entry point %.200q is outside the manifest's folder", entry).hint("move the file into the folder, or use command")
	}
	return entry, nil
}

type actionFile struct {
	headerFile    `yaml:",inline"`
	signatureFile `yaml:",inline"`
	policyFile    `yaml:",inline"`
	programFile   `yaml:",inline"`

	Type      located  `yaml:"type"`
	Executor  located  `yaml:"executor"`
	Covers    []string `yaml:"covers"`
	Network   bool     `yaml:"network"`
	Exclusive bool     `yaml:"exclusive"`
	Metadata  struct {
		signatureFile `yaml:",inline"`
		policyFile    `yaml:",inline"`

		Author yaml.Node `yaml:"author"`
		Tags   yaml.Node `yaml:"tags"`
	} `yaml:"metadata"`
}

// parseAction reads a block or a capability. It starts from a skill's front
// matter, if there is any, so that the manifest wins field by field.
func parseAction(m Manifest, kind string, frontMatter []byte) (*Action, error) {
	var file actionFile
	if err := cmp.Or(decode(frontMatter, &file, rejectTypos), decode(m.text, &file, rejectTypos)); err != nil {
		return nil, err
	}
	nested := file.Metadata.policyFile
	file.policyFile = policyFile{cmp.Or(file.ReadOnly, nested.ReadOnly), cmp.Or(file.Confirm, nested.Confirm), cmp.Or(file.Timeout, nested.Timeout)}
	action := &Action{
		Manifest: m, Type: kind, Executor: norm.NFC.String(file.Executor.text),
		ReadOnly: file.ReadOnly != nil && *file.ReadOnly, Confirm: file.Confirm, Timeout: time.Duration(file.Timeout),
		Command: file.Command, Covers: file.Covers, Env: file.Env, Network: file.Network, Exclusive: file.Exclusive,
		Dependencies: slices.Concat(words(&file.Dependencies), words(&file.Metadata.Dependencies)),
		inputs:       slices.Concat(file.Inputs, file.Metadata.Inputs),
	}
	if err := cmp.Or(file.apply(&action.Manifest), file.check()); err != nil {
		return nil, err
	}
	action.Author = cmp.Or(action.Author, file.Metadata.Author.Value)
	action.Tags = append(action.Tags, words(&file.Metadata.Tags)...)
	if kind != Block {
		action.Type = strings.ToLower(cmp.Or(file.Type.text, kind))
		if slices.Contains([]string{Block, "executor", HookType}, action.Type) {
			return nil, file.Type.problem("a capability's type cannot be %q", action.Type).hint("use skill, power, talent or a word of your own")
		}
	}
	var errs [3]error
	action.EntryPoint, errs[0] = file.entryPoint()
	action.Input, errs[1] = action.inputs.schema(inward)
	action.Output, errs[2] = slices.Concat(file.Outputs, file.Metadata.Outputs).schema(outward)
	return action, cmp.Or(errs[:]...)
}

func (f *actionFile) check() error {
	for _, lists := range [][2]params{{f.Inputs, f.Metadata.Inputs}, {f.Outputs, f.Metadata.Outputs}} {
		if len(lists[0]) > 0 && len(lists[1]) > 0 {
			return lists[1][0].Name.problem("this list is given both at the top level and under metadata").hint("keep one of them")
		}
	}
	return cmp.Or(checkName("type", f.Type), cleanCovers(f.Covers))
}

func cleanCovers(covers []string) error {
	for i, pattern := range covers {
		covers[i] = filepath.ToSlash(filepath.Clean(pattern))
		if !filepath.IsLocal(pattern) || !doublestar.ValidatePattern(covers[i]) {
			return &Problem{Message: fmt.Sprintf("covers cannot hold %.200q", pattern), Hint: "use paths or globs inside the workspace"}
		}
	}
	return nil
}

// SplitSkill separates a SKILL.md into its YAML front matter and its Markdown.
func SplitSkill(text []byte) (frontMatter, body []byte) {
	text = []byte(strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(text)))
	fences, offset := 0, 0
	for line := range bytes.Lines(text) {
		switch trimmed := string(bytes.TrimSpace(line)); {
		case trimmed == "---" && fences == 1:
			return text[:offset], text[offset+len(line):]
		case trimmed == "---":
			fences++
		case trimmed != "" && fences == 0:
			return nil, text
		}
		offset += len(line)
	}
	return nil, text
}
