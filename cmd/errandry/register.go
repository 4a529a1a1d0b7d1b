package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"errandry/internal/api"
)

func registerCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "register DIR", GroupID: blocksGroup, Short: "Add a block from any folder, until the daemon stops", Args: cobra.ExactArgs(1),
		Long:    "The block joins this workspace with the source `runtime`. Like a project's, it asks\nbefore it runs.",
		Example: "  errandry register ~/experiments/resize",
		RunE: func(cmd *cobra.Command, words []string) error {
			dir, err := filepath.Abs(words[0])
			if err != nil {
				return err
			}
			action, err := api.Register.Call(cmd.Context(), a, api.RegisterArgs{Dir: dir})
			if err != nil {
				return err
			}
			return a.print(action, func() { a.out.Line("Registered %s until the daemon stops.", action.ID()) })
		},
	}
}

func unregisterCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "unregister NAME", GroupID: blocksGroup, Short: "Remove a registered block; its files stay", Args: cobra.ExactArgs(1),
		Example: "  errandry unregister resize",
		RunE: func(cmd *cobra.Command, words []string) error {
			if _, err := api.Unregister.Call(cmd.Context(), a, api.RegisterArgs{Name: words[0]}); err != nil {
				return err
			}
			return a.print(map[string]string{"unregistered": words[0]}, func() { a.out.Line("Unregistered %s.", words[0]) })
		},
	}
}
