package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"errandry/internal/outside"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func says(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func block(text string) (*Action, error) {
	return parseAction(Manifest{Name: "folder", text: []byte(text)}, Block, nil)
}

func encoded(value any) string {
	doc, _ := json.Marshal(value)
	return string(doc)
}

const tidyManifest = `name: café
version: 1.10
entryPoint: lib/index.js
readonly: true
timeout: 90
env: [TOKEN]
inputs:
  - name: Files
    type: string[]
    required: true
`

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	want, err := block(tidyManifest)
	must(t, err)
	same(t, fmt.Sprint(want.Version, " ", want.Timeout, " ", want.ReadOnly), "1.10 1m30s true")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tidyManifest)
	respell := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(tidyManifest) }
	for name, text := range map[string]string{
		"BOM and CRLF":  "\ufeff" + respell("\n", "\r\n"),
		"UTF-16":        utf16,
		"letter case":   respell("name:", "Name:", "entryPoint", "entry_point", "readonly: true", "ReadOnly: TRUE", "string", "String"),
		"stray spaces":  respell(":", " :  ", "\n", "  \n", "café", `" café "`, "string[]", "string []"),
		"other forms":   respell("true", `"yes"`, "90", "1m 30s", "[TOKEN]", "TOKEN", "lib/", `lib\`, "string[]", "Array<str>"),
		"decomposed":    respell("é", "e\u0301"),
		"markers":       "---\n" + tidyManifest + "---\n",
		"under its key": respell("inputs:", "authors: [me]\nexecution: x\nmetadata:\n readonly: true\n inputs:", "readonly: true\n", ""),
		"merged":        respell("readonly: true", "shared: &s {readonly: true, name: other}\n<<: *s"),
	} {
		got, err := block(text)
		if err != nil || encoded(got) != encoded(want) {
			t.Errorf("%s: %v\n got %s\nwant %s", name, err, encoded(got), encoded(want))
		}
	}
}

func TestSkillFrontMatterInAnyLineEnding(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		frontMatter, body := SplitSkill([]byte(strings.ReplaceAll("\ufeff--- \nname: a\n---\ntext\n---\n", "\n", ending)))
		skill, err := parseAction(Manifest{text: []byte("version: 2")}, "skill", frontMatter)
		must(t, err)
		same(t, []string{skill.ID(), skill.Version, string(body)}, []string{"skill:a", "2", "text\n---\n"})
	}
}

func aliasBomb() string {
	bomb := "l0: &l0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 9))
	}
	return bomb
}

var brokenManifests = map[string]string{
	"name: a\ndescription: b: c":                  "line 2: mapping values are not allowed in this context; put quotes",
	"name: a\nconfrim: true":                      `line 2: unknown key "confrim"; did you mean "confirm"?`,
	"readonly: maybe":                             `readonly must be true or false, not "maybe"`,
	"readonly: true\nReadOnly: false":             `line 2: "readonly" is set twice`,
	"timeout: 0":                                  "not a length of time",
	"timeout: 1e99":                               "not a length of time",
	"command: make deploy":                        "command must be a list",
	"command: [a]\nentryPoint: b":                 "both entryPoint and command",
	"entryPoint: /bin/sh":                         "outside the manifest's folder",
	"covers: [../x]":                              "inside the workspace",
	"name: \"a\\e[2Jb\"":                          "cannot be a name",
	"name: caf\xe9":                               "save the file as UTF-8",
	"inputs:\n\t- name: a":                        "not tabs",
	"inputs:\n- name: a\n  type: strng":           `line 3: "strng" is not a type`,
	"inputs:\n- name: a\n- name: a":               `line 3: "a" is declared twice`,
	"inputs:\n- type: string":                     "has no name",
	"inputs: {a: {type: integer, default: many}}": "not of its type",
	"inputs: {a: {pattern: '('}}":                 "pattern",
	"name: a\n---\nname: b":                       "a second document",
	"name: a\nconfirm:\u00a0true\nenv: []":        "line 2: a no-break space",
	"just words":                                  "must hold keys and values",
	"a: &a [*a]":                                  "64 levels",
	aliasBomb():                                   "more than 20000 values",
}

func TestBrokenManifestsNameTheCause(t *testing.T) {
	for text, message := range brokenManifests {
		_, err := block(text)
		says(t, err, message)
	}
	_, err := block("description: " + strings.Repeat("x", MaxFileSize))
	says(t, err, "larger than 1 MiB")
	_, err = block("a: &a " + strings.Repeat("x", MaxFileSize/2) + "\nb: [" + strings.Repeat("*a, ", 100) + "]")
	says(t, err, "with its aliases expanded")
}

func TestParametersBecomeASchema(t *testing.T) {
	action, err := block(`
inputs:
  - {name: level, type: string, enum: [1.0, 1.10], default: 1.10, required: true}
  - name: options
    type: object
    required: [id]
    properties:
      id: string|integer
      rows: {type: array, items: {type: "number[]", maxItems: 2}}
      since: {type: string, default: 2024-01-02}
outputs: {error: string}`)
	must(t, err)
	filled := action.WithDefaults(json.RawMessage(`{"options":{"id":12345678901234567890}}`))
	same(t, string(filled), `{"level":"1.10","options":{"id":12345678901234567890,"since":"2024-01-02"}}`)
	must(t, action.Input.Validate(filled))
	for input, message := range map[string]string{
		`{"level":"1.1"}`: "level", `{"options":{}}`: "'id'", `{"options":{"id":1,"rows":[[1,2,3]]}}`: "options.rows.0", `{"other":1}`: "'other'",
	} {
		says(t, action.Input.Validate(json.RawMessage(input)), message)
	}
	must(t, action.Output.Validate(json.RawMessage(`{"error":null,"extra":1}`)))
}

func TestBrokenHooksNameTheCause(t *testing.T) {
	const then = "\nthen: {type: runCommand, command: x}"
	for text, message := range map[string]string{
		"when: {type: fileSaved}" + then:                                              "use one of fileCreated",
		"when: {type: gitPush, patterns: a}" + then:                                   "patterns do not apply",
		"when: {type: fileUpdated, pattern: a}" + then:                                `did you mean "patterns"`,
		"when: {type: fileUpdated, patterns: ['[']}" + then:                           "not a valid glob",
		"when: {type: fileUpdated, creatorFilter: user}" + then:                       "cannot tell who",
		"when: {type: alert}\nthen: {type: runActionBlock}":                           "needs actionBlockId",
		"when: {type: alert}\nthen: {type: runAgent, instruction: a, readonly: true}": "only to runCommand",
		"patterns: [a]\nwhen: {type: fileUpdated}" + then:                             "belong under when",
		"when: {type: alert}\nthen: {type: runCommand}":                               "needs command",
	} {
		_, err := parseHook(Manifest{text: []byte(text)})
		says(t, err, message)
	}
}

func TestConfig(t *testing.T) {
	controllers := []ControllerSpec{{Name: "coding"}}
	config, err := ParseConfig([]byte("\ufeffControllers: {Coding: no}\r\nApprovals: {By: Local, expires: 2d, clients: {MyApp: CLIENT}}\r\ndirect: {Client: [echo]}\r\nsecrets: {My_Token: {FILE: x}}\r\n"), controllers)
	must(t, err)
	same(t, config.Controllers, map[string]bool{"coding": false})
	same(t, config.Approvals, Approvals{By: ByLocal, Expires: Duration(48 * time.Hour), Clients: map[string]string{"MyApp": ByClient}})
	same(t, config.Direct, map[Consumer][]string{Client: {"echo"}})
	same(t, config.Secrets, map[string]Secret{"My_Token": {File: "x"}})
	for text, message := range map[string]string{
		"\naprovals: {}":              `line 2: unknown key "aprovals"; did you mean "approvals"?`,
		"approvals: {by: anyone}":     "use one of form, local, client",
		"approvals:\n  by:local":      "line 2: approvals must hold keys and values",
		"controllers: {codng: false}": `did you mean "coding"`,
		"concurrency: {coding: 0}":    "at least 1",
		"tool_budget: 1.5":            "whole number",
		"secrets: {A: {}}":            "either command or file",
		"search: {web: {}}":           "transport",
	} {
		_, err := ParseConfig([]byte(text), controllers)
		says(t, err, message)
	}
}

func TestCodeboltManifests(t *testing.T) {
	valid, inputs, invalid := 0, 0, []string{}
	must(t, filepath.WalkDir(outside.Data(t, "codebolt"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.HasPrefix(entry.Name(), "actionblock.y") {
			return err
		}
		text, _ := readFile(path)
		action, err := block(string(text))
		library := Scan(filepath.Dir(path), Project)
		if err != nil {
			invalid = append(invalid, fmt.Sprint(library.Problems[0].Name, ":", library.Problems[0].Line))
			return nil
		}
		valid, inputs = valid+1, inputs+len(action.inputs)
		same(t, library.Problems[0].Message, "the entry point dist/index.js is missing")
		same(t, library.Actions[0].Name, action.Name)
		if action.Input != nil {
			return action.Input.Err()
		}
		return nil
	}))
	same(t, []int{valid, inputs}, []int{32, 119})
	same(t, invalid, []string{"create-plan-from-job:40"})
}

func FuzzManifest(f *testing.F) {
	f.Add(tidyManifest)
	f.Add("roles: [a]\noperations: {run: {input: {type: object}}}\nwhen: {type: alert}\nthen: {type: runCommand, command: [a]}")
	f.Add("inputs: {a: {type: object, enum: [{}], required: [b], properties: {b: {items: int, default: [.inf], minItems: 1}}}}")
	for text := range brokenManifests {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m := Manifest{text: []byte(text)}
		action, blockErr := block(text)
		_, executorErr := parseExecutor(m)
		_, hookErr := parseHook(m)
		_, _ = ParseConfig(m.text, nil)
		for _, err := range []error{blockErr, executorErr, hookErr} {
			if _, located := errors.AsType[*Problem](err); err != nil && !located {
				t.Fatalf("not a Problem: %v", err)
			}
		}
		if blockErr != nil {
			return
		}
		same(t, json.Valid(action.Document()) && json.Valid(action.WithDefaults(json.RawMessage("{}"))), true)
		for _, schema := range []*Schema{action.Input, action.Output} {
			same(t, schema == nil || json.Valid(schema.doc), true)
		}
	})
}

func FuzzType(f *testing.F) {
	for _, written := range []string{"string[][]", "Array<int>|null", "any[]", "[]", "array<>"} {
		f.Add(written)
	}
	f.Fuzz(func(t *testing.T, written string) {
		if kind, err := parseType(written); err == nil {
			schema := kind.schema(true)
			must(t, NewSchema(schema.json()).Err())
		}
	})
}

func TestSettingsKeepTheirSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"{command: [chmod, 0755, ~, 1.10], env: {DEBUG: True}, network: True, script: }": `{"command":["chmod","0755","~",1.10],"env":{"DEBUG":"True"},"network":"True","script":null}`,
		`{"model": "\ud83d\ude00"}`: `{"model":"😀"}`,
	} {
		executor, err := parseExecutor(Manifest{Name: "a", text: []byte(`{"adapter": "acp", "settings": ` + text + "}")})
		must(t, err)
		if string(executor.Settings) != want {
			t.Errorf("%s became %s", text, executor.Settings)
		}
	}
}
