package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"errandry/internal/studio"
	"errandry/internal/testbed"
)

var (
	codeBlock  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	docLink    = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
	entryPoint = regexp.MustCompile(`(?m)^entryPoint: (\S+)`)
	someTask   = regexp.MustCompile(`\b3f2a\w*`)
	someServer = regexp.MustCompile(`https://errandry\.example(\.com)?`)
	someCamera = regexp.MustCompile(`rtsp://\S+`)
)

// runByCI starts the commands for developers, which .ci/run or the release test runs.
var runByCI = []string{"go test ", "go install ", "goreleaser ", "tsc ", "oxlint ", "ERRANDRY_SCREENSHOTS="}

// refusals are the examples that need more than a new machine has, and what they say there.
var refusals = map[string]string{
	"errandry accept files__read_text_file": "files__read_text_file",
	"errandry camera add":                   "no camera is attached",
	"errandry doctor":                       "codex is not logged in",
}

func TestEveryExampleInTheDocsRuns(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob(filepath.Join(testbed.Root(), "docs", "*.md"))
	top, _ := filepath.Glob(filepath.Join(testbed.Root(), "*.md"))
	for _, page := range append(pages, top...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			testbed.Must(t, err)
			for _, link := range docLink.FindAllStringSubmatch(string(text), -1) {
				if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
					t.Errorf("a link is broken: %s", link[1])
				}
			}
			if blocks := codeBlock.FindAllStringSubmatch(string(text), -1); len(blocks) > 0 {
				newReader(t).follow(blocks)
			}
		})
	}
}

// reader does what a page says, in order, in a small project.
type reader struct {
	*testbed.Bed
	t        *testing.T
	script   string // the entry point of the latest manifest
	server   *testbed.Server
	database string
}

func newReader(t *testing.T) *reader {
	r := &reader{Bed: newBed(t), t: t}
	r.Env["PATH"] = filepath.Dir(r.Binary) + ":" + r.Env["PATH"] + ":" + r.Path("../bin")
	r.Env["DOOR_PASSWORD"], r.Env["MY_AGENT_KEY"] = "open sesame", "a key"
	r.AddToPath("codex")
	for name, content := range map[string]string{
		"README.md": "A shop.\n", "Makefile": "test:\n\ttrue\nlint:\n\ttrue\n", ".worktreeinclude": ".env\n",
		"package.json": `{"scripts": {"build": "true"}}`, "../bin/my-agent": "#!/bin/sh\n",
		".errandry/capabilities/executors/my-agent/executor.yaml": "{name: my-agent, adapter: acp, roles: [coding], settings: {command: [my-agent]}}",
	} {
		r.Write(name, content)
	}
	r.Exec(r.Program("git", "init", "-q"))
	return r
}

func (r *reader) follow(blocks [][]string) {
	for _, block := range blocks {
		switch language, text := block[1], block[2]; language {
		case "yaml":
			r.save(text)
		case "js":
			r.Write(r.script, text)
		case "sh":
			for line := range strings.Lines(text) {
				r.run(strings.TrimSpace(line))
			}
		}
	}
}

// save writes the file that the example's first line names, and validates it.
func (r *reader) save(text string) {
	first, _, _ := strings.Cut(text, "\n")
	path, named := strings.CutPrefix(first, "# ")
	if !named {
		r.t.Fatalf("an example does not name its file: %s", first)
	}
	if !strings.HasPrefix(path, ".errandry/") {
		path = filepath.Join(r.Home, path)
	}
	r.Write(path, text)
	if entry := entryPoint.FindStringSubmatch(text); entry != nil {
		r.script = filepath.Join(filepath.Dir(path), entry[1])
		r.Write(r.script, "#!/bin/sh\n")
	}
	if outcome := r.Try("validate"); outcome.Code != 0 {
		r.t.Errorf("%s:\n%s%s", first, outcome.Stdout, outcome.Stderr)
	}
	if first == "# config.yaml" { // so that no later command reaches the hosts that it names
		r.Config("")
	}
}

func (r *reader) run(example string) {
	line := r.withRealThings(strings.Replace(example, "go run ./cmd/errandry", "errandry", 1))
	words := strings.Fields(line)
	devices, _ := filepath.Glob("/dev/video*")
	switch {
	case line == "errandry camera add" && (len(devices) > 0 || runtime.GOOS != "linux"): // it would use a real camera
	case slices.ContainsFunc(runByCI, func(start string) bool { return strings.HasPrefix(line, start) }), strings.HasPrefix(line, "go run ./bench"):
	case strings.HasPrefix(line, "export ERRANDRY_TOKEN="):
		r.teamServer()
	case strings.HasPrefix(line, "errandry serve "):
		r.Run("stop")
		r.server = r.Serve(words[2:]...)
	case strings.HasPrefix(line, "errandry worker "):
		r.Work(words[2:]...)
	default:
		outcome := r.InTerminal(r.Program("sh", "-c", line), "y\ny\ny\n")
		if says, refused := refusals[example]; refused != (outcome.Code != 0) || !strings.Contains(outcome.Stdout, says) {
			r.t.Errorf("%s: exit %d\n%s", example, outcome.Code, outcome.Stdout)
		}
	}
}

// withRealThings puts things on this machine in place of an example's.
func (r *reader) withRealThings(line string) string {
	const someDatabase = "postgres://errandry@db/errandry"
	if strings.Contains(line, someDatabase) && r.database == "" {
		r.database, _, _ = strings.Cut(testbed.StartPostgres(r.t).URL, "?")
	}
	line = strings.NewReplacer(someDatabase, r.database, "/srv/shop", r.Workspace, "0.0.0.0:7420", "127.0.0.1:0", ":7420", ":0").Replace(line)
	line = someServer.ReplaceAllStringFunc(line, func(string) string { return r.teamServer() })
	line = someCamera.ReplaceAllStringFunc(line, func(string) string {
		camera := studio.NewCamera(studio.Showing(), studio.Login{Username: "admin", Password: r.Env["DOOR_PASSWORD"]})
		r.t.Cleanup(camera.Close)
		model := studio.NewModel(studio.ShowsParcel)
		r.t.Cleanup(model.Close)
		return camera.Snapshot + " --model scripted --base-url " + model.URL
	})
	return someTask.ReplaceAllStringFunc(line, func(string) string {
		r.Write(r.Home+"/capabilities/executors/played/executor.yaml",
			"{name: played, adapter: codex, roles: [coding], settings: {backend: deterministic, script: [{write: new.txt, content: text}]}}")
		r.Run("refresh")
		run := []string{"run", "--json", "--controller", "coding", "Add a file", "executor=played"}
		if strings.Contains(line, "--server") {
			run = append(run, "--server", r.teamServer())
		}
		return r.Run(run...).Get("task_id").Str[:8]
	})
}

func (r *reader) teamServer() string {
	if r.server == nil {
		r.server = r.Serve()
	}
	if r.Env["ERRANDRY_TOKEN"] == "" {
		r.Env["ERRANDRY_TOKEN"] = r.Token("reader")
	}
	return r.server.URL
}
