package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"errandry/internal/api"
	"errandry/internal/marketplace"
	"errandry/internal/scrub"
	"errandry/internal/terminal"
)

func marketplaceCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "marketplace", GroupID: blocksGroup, Short: "Install executors, blocks and capabilities from an index",
		Long: "One index is built in. Name others, each a file or an HTTPS address, under\nmarketplace.indexes in config.yaml. What you install asks before it first runs.",
		Example: `  errandry marketplace search
  errandry marketplace install ruby
  errandry marketplace pack .errandry --out site`,
	}
	var force bool
	update := &cobra.Command{
		Use: "update [NAME]", Short: "Update one installed item, or all", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, words []string) error {
			updated, err := api.UpdateItems.Call(cmd.Context(), a.outside(), api.MarketArgs{Name: strings.Join(words, ""), Force: force})
			if err != nil {
				return err
			}
			return a.print(map[string]any{"updated": updated}, func() {
				for _, item := range updated {
					a.out.Line("Updated %s to %s. It will ask again before it runs.", item.Ref(), item.Version)
				}
				if len(updated) == 0 {
					a.out.Line("Nothing needs updating.")
				}
			})
		},
	}
	remove := &cobra.Command{
		Use: "remove NAME", Short: "Remove an installed item", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, words []string) error {
			item, err := api.UninstallItem.Call(cmd.Context(), a.outside(), api.MarketArgs{Name: words[0], Force: force})
			if err != nil {
				return err
			}
			return a.print(item, func() { a.out.Line("Removed %s.", item.Ref()) })
		},
	}
	for _, command := range []*cobra.Command{update, remove} {
		command.Flags().BoolVar(&force, "force", false, "discard your edits to its files")
	}
	cmd.AddCommand(marketSearchCommand(a), &cobra.Command{
		Use: "install NAME", Short: "Install an item into the global folder", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, words []string) error {
			item, err := api.InstallItem.Call(cmd.Context(), a.outside(), api.MarketArgs{Name: words[0]})
			if err != nil {
				return err
			}
			return a.print(item, func() {
				a.out.Line("The %s %s %s is installed in %s.", item.Kind, item.Ref(), item.Installed, item.Dir)
			})
		},
	}, update, remove, marketPackCommand(a))
	return cmd
}

func marketSearchCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "search [WORD...]", Short: "List what the indexes offer",
		RunE: func(cmd *cobra.Command, words []string) error {
			found, err := api.SearchMarket.Call(cmd.Context(), a.outside(), api.MarketQuery{Query: strings.Join(words, " ")})
			if err != nil {
				return err
			}
			return a.print(found, func() {
				var rows [][]any
				for _, item := range found.Items {
					if item.Upgradable {
						item.Installed += " (outdated)"
					}
					rows = append(rows, []any{terminal.Cell{Style: terminal.Bold, Text: item.Name}, item.Kind, item.Version, item.Installed, item.Index, item.Description})
				}
				if len(rows) == 0 {
					a.out.Line("Nothing matches.")
				} else {
					a.out.Table([]string{"name", "kind", "version", "installed", "index", "description"}, rows)
				}
				for _, problem := range found.Problems {
					a.err.Line("%s", scrub.Text(problem.Message))
				}
			})
		},
	}
}

func marketPackCommand(a *app) *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use: "pack FOLDER", Short: "Pack an item, or a folder laid out like .errandry, into an index", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, words []string) error {
			from, _ := filepath.Abs(words[0])
			to, _ := filepath.Abs(out)
			packed, index, err := marketplace.Pack(from, to)
			if err != nil {
				return err
			}
			return a.print(map[string]any{"index": index, "packed": packed}, func() {
				for _, item := range packed {
					a.out.Line("Packed the %s %s %s.", item.Kind, item.Name, item.Version)
				}
				a.out.Line("Serve the folder over HTTPS, or use it from here by adding to config.yaml:\n\n  marketplace:\n    indexes: {mine: %q}", index)
			})
		},
	}
	cmd.Flags().StringVar(&out, "out", "marketplace", "the index's `folder`; an index that is there is added to")
	return cmd
}
