package e2e

import (
	"testing"

	"errandry/internal/testbed"
)

func TestStartersRunAsWritten(t *testing.T) {
	for _, language := range []string{"node", "python", "shell"} {
		t.Run(language, func(t *testing.T) {
			bed := newBed(t)
			bed.Run("new", "block", "1.10", "--lang", language)
			bed.Run("new", "capability", "salué", "--lang", language, "--global")
			bed.Run("new", "executor", "recipes", "--lang", language, "--type", "recipe")
			bed.Run("new", "capability", "soup", "--type", "recipe")
			bed.Run("new", "capability", "review", "--lang", "markdown")
			client := bed.Connect(testbed.Choose("approve"))
			equal(t, client.Call("catalog", args{}).Get("problems.#(file)#").Raw, "[]")

			for _, action := range []string{"1.10", "salué"} {
				equal(t, runApproved(t, client, action, nil).Get("result.greeting").Str, "Hello, world!")
			}
			contains(t, runApproved(t, client, "soup", nil).Get("result").Raw, "soup", "world")
			contains(t, runApproved(t, client, "review", args{"arguments": "main.go"}).Get("result").Raw, "main.go")
		})
	}
}

func TestStarterHookFires(t *testing.T) {
	bed := newBed(t)
	bed.Write("notes.md", "")
	bed.Run("new", "hook", "on-save")
	equal(t, bed.Terminal("y\n", "trust", "--dev", "on-save").Code, 0)
	client := bed.Connect(nil)
	saves := ""
	testbed.Eventually(t, "the hook has run", func() bool {
		saves += "x"
		bed.Write("notes.md", saves)
		client.Call("status", args{"wait_seconds": 1})
		return bed.Run("tasks", "--hooks", "--json").Get(`tasks.#(state=="completed").hook`).Str == "on-save"
	})
}

func TestStartersOverwriteNothing(t *testing.T) {
	bed := newBed(t)
	bed.Block("mine", "", "echo mine")
	contains(t, bed.Try("new", "block", "mine", "--lang", "shell").Stderr, "exists already")
	contains(t, bed.Read(".errandry/actionblocks/mine/run.sh"), "echo mine")
	contains(t, bed.Try("new", "block", "../up").Stderr, "cannot be a name")
	contains(t, bed.Try("new", "blok", "x").Stderr, `did you mean "block"`)
}

func TestStartersFromTargets(t *testing.T) {
	bed := newBed(t)
	bed.AddToPath("npm")
	const makefile = "RAN := $(shell touch ran)\ncheck: ## Checks: \"all\" #1\n\t@echo checked\nclean:\n"
	bed.Write("Makefile", makefile)
	bed.Write("web/package.json", "\ufeff"+`{"scripts": {"build:prod": "echo built", "test": "false"}}`)
	contains(t, bed.Run("new", "--from", "Makefile").Stdout, "check", `Checks: "all" #1`, "clean")
	bed.Run("new", "--from", "Makefile", "check")
	bed.Run("new", "--from", "web/package.json", "build:prod")
	equal(t, bed.Exec(bed.Program("ls", "ran")).Code != 0, true)

	client := bed.Connect(testbed.Choose("always"))
	equal(t, client.Try("dispatch", args{"controller": "actions", "action": "clean"}).Code(), "not_found")
	contains(t, runApproved(t, client, "build-prod", nil).Get("result").Str, "built")
	contains(t, runApproved(t, client, "check", nil).Get("result").Str, "checked")
	equal(t, client.Action("check", nil).State(), "completed")
	bed.Write("Makefile", makefile+"\t@echo edited\n")
	equal(t, client.Action("check", nil).State(), "awaiting_approval")
}
