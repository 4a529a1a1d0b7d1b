package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"errandry/internal/testbed"
)

func TestBlocksExamplesWork(t *testing.T) {
	bed := newBed(t)
	bed.AddToPath("node")
	bed.AddToPath("make")
	examples := filepath.Join(testbed.Root(), "examples")
	for _, folder := range []string{"actionblocks", "capabilities", "hooks"} {
		testbed.Must(t, os.CopyFS(filepath.Join(bed.Home, folder), os.DirFS(filepath.Join(examples, folder))))
	}
	bed.Run("validate")
	blocksShell(t, bed, "git init -q; head -c 99999 /dev/urandom >big.bin")
	bed.Write("good.js", "// TODO: name this\n")
	bed.Write("bad.sh", "if then\n")
	bed.Write("Makefile", "test:\n\t@echo passed\n")
	client := bed.Connect(testbed.Choose("approve"))

	linted := blocksResult(t, client, "lint-changed-files", nil)
	equal(t, linted.Get("result.problems").Int(), 1)
	contains(t, linted.Get("result.report").Str, "good.js: ok", "bad.sh: /")
	equal(t, blocksResult(t, client, "todo-report", nil).Get("result.notes").Raw, `[{"path":"good.js","line":1,"text":"TODO: name this"}]`)
	contains(t, blocksResult(t, client, "largest-files", nil).Get("result").Str[:20], "./big.bin")
	equal(t, blocksResult(t, client, "run-tests", nil).Get("result").Str, "passed\n")
	contains(t, blocksResult(t, client, "review-diff", args{"arguments": "locking"}).Get("result.prompt").Str, "attention to: locking")
	equal(t, blocksResult(t, client, "release-notes", args{"version": "2", "changes": []string{"a", "b"}}).Get("result.text").Str, "## Version 2\n\n- a\n- b\n")

	bed.Write("good.js", "// saved\n")
	equal(t, hooksRuns(t, bed, client, "lint-on-save", 1)[0].Get("result.report").Str, "good.js: ok")
}

// Codebolt's documentation lays out a block and an executor this way.
func TestBlocksRunCodeboltManifests(t *testing.T) {
	bed := newBed(t)
	bed.AddToPath("node")
	bed.Write(".codebolt/actionblocks/lint-changed-files/actionblock.yaml", `name: lint-changed-files
version: 1.0.0
entryPoint: index.js
metadata:
  author: yourname
  tags: [lint, quality]
  inputs:
    - name: files
      type: string[]
      required: true
  outputs:
    - name: report
      type: string
`)
	bed.Write(".codebolt/actionblocks/lint-changed-files/index.js", `module.exports = ({files}) => ({report: files.join()})`)
	bed.Write(".codebolt/capabilities/executors/node-executor/executor.yaml", "name: node-executor\nversion: 1.0.0\nsupportedTypes:\n  - skill\n  - power\nentryPoint: executor.js\nauthor: codeboltai\n")
	bed.Write(".codebolt/capabilities/executors/node-executor/executor.js", `module.exports = async (p, {capability: c}) => [c.type, c.manifest.colour, await require(c.path).execute(p)]`)
	bed.Write(".codebolt/capabilities/power/double/capability.yaml", "name: double\ntype: power\ncolour: red")
	bed.Write(".codebolt/capabilities/power/double/index.js", `exports.execute = async ({n}) => n * 2`)
	client := bed.Connect(testbed.Choose("approve"))
	equal(t, blocksResult(t, client, "lint-changed-files", args{"files": []string{"a", "b"}}).Get("result.report").Str, "a,b")
	equal(t, blocksResult(t, client, "double", args{"n": 4}).Get("result").Raw, `["power","red",8]`)
}
