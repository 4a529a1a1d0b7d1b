package e2e

import (
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"

	"errandry/internal/testbed/browser"
)

const pageLintManifest = `description: Runs the linter on changed files
version: 1.2.0
metadata:
  author: Ada
  tags: [lint, quality]
  dependencies: [eslint]
  inputs:
    - {name: files, type: "string[]", required: true, description: The changed paths}
    - {name: level, type: string, enum: [warn, error], default: warn, description: What fails the run}
    - {name: fix, type: boolean, description: Rewrite what can be mended}
    - {name: limit, type: integer, description: Stop after this many findings}
    - {name: rules, type: object, description: Overrides by rule}
  outputs:
    - {name: report, type: string, description: What the linter said}`

func TestPageListsAndRunsBlocks(t *testing.T) {
	bed := newBed(t)
	bed.Block("lint", pageLintManifest, `cat >given; echo '{"report": "all clean"}'`)
	bed.GlobalBlock("lint", "version: 0.9.0", "")
	bed.GlobalBlock("backup", "", "")
	tab := browser.SignIn(bed)
	tab.Click("nav a", "Action blocks")
	tab.Sees(".row", "lint", "backup", "echo")
	tab.Click(".filters label", "Global")
	tab.Loses(".row", "echo")
	equal(t, tab.Text(".row strong"), "backup")
	tab.Click(".filters label", "All")
	tab.Type("main", "/"+kb.Backspace+"LIN") // unlike a keyboard, chromedp types even a key that the page took
	tab.Loses(".row", "backup")
	tab.Click(".row", "lint")
	tab.Sees(".detail", "1.2.0", "Ada", "quality", "eslint", "run.sh", "string[]", "The changed paths", "What the linter said", "shadows the global lint 0.9.0", "Not trusted")

	tab.Type("[data-input=files]", "a.js\rb c.js")
	tab.Type("[data-input=fix]", kb.ArrowDown)
	tab.Type("[data-input=limit]", "20")
	tab.Type("[data-input=rules]", `{"semi": 2`)
	tab.Click("button", "Run")
	tab.Sees(".toast", "rules must be JSON")
	tab.Type("[data-input=rules]", "}")
	tab.Click("button", "Run")
	tab.Click("button", "Approve")
	tab.Sees("[aria-label=Result]", "all clean")
	equal(t, gjson.Get(bed.Read("given"), "params").Value(), any(args{"files": []any{"a.js", "b c.js"}, "level": "warn", "fix": true, "limit": 20.0, "rules": args{"semi": 2.0}}))

	tab.Go("blocks/block:lint")
	tab.Click("button", "Review and trust")
	tab.Click("dialog button", "Trust this version")
	tab.Loses(".detail", "Not trusted")
	equal(t, bed.Connect(nil).Action("lint", args{"files": []string{"a.js"}}).State(), "completed")
	tab.Click("button", "Stop trusting")
	tab.Sees(".detail", "Not trusted")

	bed.GlobalBlock("fresh", "", "")
	tab.Click("button", "Refresh")
	tab.Sees(".toast", "Scanned again")
	tab.Sees(".row", "fresh")
}

func TestPageShowsExecutorsTheMarketplaceAndProblems(t *testing.T) {
	bed := newBed(t)
	bed.AddToPath("ruby")
	for source, version := range map[string]string{bed.Path(".errandry"): "2.0.0", bed.Home: "1.0.0"} {
		bed.Write(filepath.Join(source, "capabilities/executors/runner/executor.yaml"), "name: runner\nversion: "+version+"\nsupportedTypes: [recipe]\nentryPoint: run.sh\n")
		bed.Write(filepath.Join(source, "capabilities/executors/runner/run.sh"), "#!/bin/sh\n")
	}
	bed.Write(".errandry/capabilities/recipe/soup/capability.yaml", "name: soup\ntype: recipe\ndescription: Makes soup\n")
	bed.Write("../other/.errandry/capabilities/skill/greet/SKILL.md", "---\nname: greet\ndescription: Says hello\n---\nHello\n")
	bed.Run("workspace", "add", "../other")
	tab := browser.SignIn(bed)

	tab.Click("nav a", "Capabilities")
	tab.Sees(".detail", "soup", "Makes soup", "recipe", "Project")
	tab.Click(".detail a", "runner")
	tab.Sees(".detail", "2.0.0", "recipe", "Project", "shadows the global runner 1.0.0")

	tab.Click(".tabs a", "Marketplace")
	tab.Type("[type=search]", "ruby")
	tab.Loses(".market", "perl")
	tab.Click("button", "Install")
	tab.Sees(".market", "Installed 1.0.0")
	tab.Click(".tabs a", "Executors")
	tab.Sees(".row", "ruby", "Marketplace")
	tab.Click(".tabs a", "Marketplace")
	tab.Click("button", "Remove")
	tab.Loses(".market", "Installed")
	equal(t, bed.Run("marketplace", "search", "ruby", "--json").Get("items.0.installed").Str, "")

	tab.Click("nav a", "Problems")
	tab.Sees("main", "No problems", "vision", "codex was not found")
	bed.Block("slow", "timeout: soon", "")
	bed.Config("mcpServers: {files: {command: no-such-server, allow: {client: [read]}}}")
	tab.Sees(".problems", "slow/actionblock.yaml:3", "Fix", "no-such-server")
	tab.Sees("nav .badge", "2")

	tab.Type("[aria-label=Workspace]", kb.ArrowUp)
	tab.Loses(".problems", "slow")
	tab.Go("capabilities")
	tab.Sees(".row", "greet")
}
