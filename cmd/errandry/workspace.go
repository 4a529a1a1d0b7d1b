package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"errandry/adapters"
	"errandry/internal/api"
	"errandry/internal/terminal"
)

func workspaceCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "workspace", GroupID: setupGroup, Short: "Name the project folders that models may pick",
		Long:    "A folder is registered when a client opens it. Add one by hand for a client\nthat starts outside any project, as desktop clients do.",
		Example: "  errandry workspace add ~/src/shop\n  errandry workspace add shop ~/src/shop-v2\n  errandry workspace list",
	}
	var name string
	add := &cobra.Command{
		Use: "add [NAME] FOLDER", Short: "Register a folder", Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			place := adapters.Workspace{Name: name}
			if len(words) == 2 {
				place.Name = words[0]
			}
			if place.Dir, err = filepath.Abs(words[len(words)-1]); err != nil {
				return err
			}
			if place, err = api.AddWorkspace.Call(cmd.Context(), a.outside(), place); err != nil {
				return err
			}
			return a.print(place, func() { a.out.Line("%s is the workspace %s.", place.Dir, place.Name) })
		},
	}
	add.Flags().StringVar(&name, "name", "", "its name (default: the folder's)")
	cmd.AddCommand(add, &cobra.Command{
		Use: "list", Short: "List the workspaces", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			places, err := api.Workspaces.Call(cmd.Context(), a.outside(), api.None{})
			if err != nil {
				return err
			}
			list, rows := []adapters.Workspace{}, [][]any{}
			for _, place := range places {
				list = append(list, place.Workspace)
				rows = append(rows, []any{terminal.Cell{Style: terminal.Bold, Text: place.Name}, place.Dir})
			}
			return a.print(map[string]any{"workspaces": list}, func() { a.out.Table([]string{"name", "folder"}, rows) })
		},
	}, &cobra.Command{
		Use: "remove NAME", Short: "Forget a workspace and what was trusted in it; its files stay", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, words []string) error {
			if _, err := api.RemoveWorkspace.Call(cmd.Context(), a.outside(), adapters.Workspace{Name: words[0]}); err != nil {
				return err
			}
			return a.print(map[string]string{"removed": words[0]}, func() { a.out.Line("Removed the workspace %s.", words[0]) })
		},
	})
	return cmd
}
