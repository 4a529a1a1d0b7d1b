package main

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"errandry/internal/fault"
	"errandry/internal/starter"
	"errandry/internal/terminal"
)

func newCommand(a *app) *cobra.Command {
	var request starter.Request
	var from string
	var global, all bool
	cmd := &cobra.Command{
		Use: "new block|capability|executor|hook NAME", GroupID: blocksGroup, Short: "Write a working starter, or blocks from a Makefile or package.json",
		Example: `  errandry new block greet --lang python
  errandry new capability review --lang markdown --global
  errandry new --from Makefile
  errandry new --from package.json test lint`,
		ValidArgs: starter.Kinds,
		RunE: func(_ *cobra.Command, words []string) error {
			source := home()
			switch {
			case !global && a.dir() == "":
				return fault.New(fault.InvalidInput, "this folder is not a project; go to one, or pass --global")
			case !global:
				source = filepath.Join(a.dir(), ".errandry")
			}
			if from != "" {
				return a.newFromTargets(source, from, words, all)
			} else if len(words) != 2 {
				return fault.New(fault.InvalidInput, "say what to write and its name, such as: errandry new block greet")
			}
			request.Kind, request.Name = words[0], words[1]
			made, err := starter.New(request)
			if err != nil {
				return err
			}
			return a.writeStarters(source, nextSteps(request, made, global), made)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Language, "lang", "", "node (the default), python, shell, ruby, perl, go, or markdown for a skill")
	flags.StringVar(&request.Type, "type", "", "a capability's type, or the one that an executor supports")
	flags.BoolVar(&global, "global", false, "write it for all of your projects")
	flags.StringVar(&from, "from", "", "turn the named targets of this `Makefile` or package.json into blocks")
	flags.BoolVar(&all, "all", false, "with --from, take every target")
	for _, flag := range []string{"global", "lang", "type"} {
		cmd.MarkFlagsMutuallyExclusive("from", flag)
	}
	return cmd
}

func nextSteps(request starter.Request, made *starter.Starter, global bool) (steps []string) {
	if made.Needs != "" {
		steps = append(steps, "errandry marketplace install "+made.Needs)
	}
	if !global {
		steps = append(steps, "errandry trust --dev "+made.Name)
	}
	switch request.Kind {
	case "executor":
		return append(steps, "errandry new capability example --type "+cmp.Or(request.Type, made.Name))
	case "hook":
		return append(steps, "errandry tasks --hooks")
	}
	return append(steps, "errandry run "+made.Name)
}

func (a *app) newFromTargets(source, from string, chosen []string, all bool) error {
	file, _ := filepath.Abs(from)
	targets, err := starter.Targets(a.dir(), file)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, target := range targets {
		rows = append(rows, []any{terminal.Cell{Style: terminal.Bold, Text: target.Name}, target.Description})
		if all {
			chosen = append(chosen, target.Name)
		}
	}
	if len(chosen) == 0 {
		return a.print(map[string]any{"targets": targets}, func() {
			a.out.Table([]string{"target", "description"}, rows)
			a.out.Line("Nothing is written yet. Choose with: errandry new --from %s TARGET... (or --all)", from)
		})
	}
	blocks, err := starter.Blocks(targets, chosen)
	if err != nil {
		return err
	}
	return a.writeStarters(source, []string{"errandry run " + blocks[0].Name}, blocks...)
}

func (a *app) writeStarters(source string, next []string, starters ...*starter.Starter) error {
	if err := starter.Write(source, starters...); err != nil {
		return err
	}
	return a.print(map[string]any{"source": source, "created": starters, "next": next}, func() {
		for _, made := range starters {
			a.out.Line("Wrote %s", filepath.Join(source, made.Path))
		}
		a.out.Line("Next:\n  %s", strings.Join(next, "\n  "))
	})
}
