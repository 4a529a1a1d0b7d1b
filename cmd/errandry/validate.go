package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"errandry/internal/environ"
	"errandry/registry"
)

func validateCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "validate [DIR]", GroupID: blocksGroup, Short: "Check manifests and config.yaml, and run nothing", Args: cobra.MaximumNArgs(1),
		Long:    "Checks a project, a folder of blocks, one block or one file. With no argument it\nchecks this workspace, your own folders and config.yaml. It needs no daemon, and\nexits with 1 if anything is wrong.",
		Example: "  errandry validate\n  errandry validate .errandry/actionblocks/deploy",
		RunE: func(_ *cobra.Command, words []string) (err error) {
			path := ""
			if len(words) > 0 {
				if path, err = filepath.Abs(words[0]); err != nil {
					return err
				}
			}
			wired := newParts(nil)
			options := registry.Options{Home: home(), UserHome: userHome(), Controllers: wired.controllers.Specs()}
			for _, adapter := range wired.adapters {
				options.Adapters = append(options.Adapters, adapter.Spec())
			}
			report, err := registry.Validate(options, a.dir(), path, environ.Current())
			if err != nil {
				return err
			}
			err = a.print(report, func() {
				a.showProblems(report.Problems)
				a.out.Line("Parsed: %d. Problems: %d.", len(report.Valid), len(report.Problems))
			})
			if err == nil && len(report.Problems) > 0 {
				return exit(exitFailed)
			}
			return err
		},
	}
}
