package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/internal/terminal"
	"errandry/registry"
)

var listSections = []string{"blocks", "capabilities", "executors", "hooks", "tools"}

func listCommand(a *app) *cobra.Command {
	var source string
	cmd := &cobra.Command{
		Use: "list [" + strings.Join(listSections, "|") + "]", GroupID: blocksGroup, Short: "Show what there is, where it comes from, and what shadows what",
		Example:   "  errandry list\n  errandry list executors\n  errandry list blocks --source project",
		ValidArgs: listSections, Args: cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, words []string) error {
			if !slices.Contains([]registry.Source{"", registry.Project, registry.Runtime, registry.Global, registry.Builtin}, registry.Source(source)) {
				return fault.New(fault.InvalidInput, "--source is project, runtime, global or builtin")
			}
			stock, err := api.Inventory.Call(cmd.Context(), a, api.InventoryArgs{})
			if err != nil {
				return err
			}
			narrowStock(&stock, strings.Join(words, ""), registry.Source(source))
			return a.print(stock, func() { a.showStock(stock) })
		},
	}
	cmd.Flags().StringVar(&source, "source", "", "only project, runtime, global or builtin")
	return cmd
}

func narrowStock(stock *api.Stock, only string, source registry.Source) {
	hidden := func(section string, from registry.Source) bool {
		return only != "" && only != section || source != "" && source != from
	}
	sectionOf := func(id string) string {
		if kind, _, _ := strings.Cut(id, ":"); slices.Contains(listSections, kind+"s") {
			return kind + "s"
		}
		return "capabilities"
	}
	stock.Actions = slices.DeleteFunc(stock.Actions, func(x api.StockAction) bool { return hidden(sectionOf(x.ID), x.Source) })
	stock.Executors = slices.DeleteFunc(stock.Executors, func(x api.StockExecutor) bool { return hidden("executors", x.Source) })
	stock.Hooks = slices.DeleteFunc(stock.Hooks, func(x api.StockHook) bool { return hidden("hooks", x.Source) })
	stock.Tools = slices.DeleteFunc(stock.Tools, func(api.StockTool) bool { return hidden("tools", "") })
	stock.Shadowed = slices.DeleteFunc(stock.Shadowed, func(x registry.Shadowed) bool { return hidden(sectionOf(x.ID), x.Manifest.Source) })
}

func (a *app) showStock(stock api.Stock) {
	gap := ""
	table := func(rows [][]any, header ...string) {
		if len(rows) > 0 {
			_, _ = fmt.Fprint(a.out, gap)
			a.out.Table(header, rows)
			gap = "\n"
		}
	}
	row := func(m registry.Manifest, rest ...any) []any {
		source := string(m.Source)
		if m.Marketplace {
			source = "marketplace"
		}
		return append([]any{terminal.Cell{Style: terminal.Bold, Text: m.Name}, m.Version, source}, rest...)
	}
	var blocks, capabilities, executors, hooks, tools, shadowed [][]any
	for _, x := range stock.Actions {
		var notes []string
		if x.ReadOnly {
			notes = append(notes, "read-only")
		}
		if !x.Trusted {
			notes = append(notes, "untrusted")
		}
		if x.Type == registry.Block {
			blocks = append(blocks, row(x.Manifest, strings.Join(notes, ", "), x.Description))
		} else {
			capabilities = append(capabilities, row(x.Manifest, x.Type, x.RunsOn, strings.Join(notes, ", "), x.Description))
		}
	}
	for _, x := range stock.Executors {
		about := terminal.Cell{Text: x.Description}
		if x.Unusable != "" {
			about = terminal.Cell{Style: terminal.Faint, Text: "unusable: " + x.Unusable}
		}
		executors = append(executors, row(x.Manifest, strings.Join(x.SupportedTypes, ", "), strings.Join(x.Roles, ", "), about))
	}
	for _, x := range stock.Hooks {
		state := "armed"
		if !x.Enabled {
			state = "disabled"
		} else if !x.Armed {
			state = "untrusted"
		}
		hooks = append(hooks, row(x.Manifest, state, x.When, x.Then+" "+x.Action))
	}
	for _, x := range stock.Tools {
		tools = append(tools, []any{terminal.Cell{Style: terminal.Bold, Text: x.Name}, x.Consumer, fmt.Sprintf("about %d tokens", x.Bytes/4)})
	}
	for _, x := range stock.Shadowed {
		shadowed = append(shadowed, []any{x.ID, x.Manifest.Version, x.Manifest.Source, x.By.Origin()})
	}
	table(blocks, "block", "version", "source", "notes", "description")
	table(capabilities, "capability", "version", "source", "type", "executor", "notes", "description")
	table(executors, "executor", "version", "source", "supported types", "roles", "description")
	table(hooks, "hook", "version", "source", "state", "when", "then")
	table(tools, "direct tool", "for", "context")
	table(shadowed, "shadowed", "version", "source", "by")
	if len(stock.Problems) > 0 {
		_, _ = fmt.Fprint(a.out, gap)
		a.showProblems(stock.Problems)
	}
}

// showProblems prints each as FILE:LINE, which editors and terminals can follow.
func (a *app) showProblems(problems []registry.Problem) {
	here, _ := filepath.Abs(".")
	for _, problem := range problems {
		hint := problem.Hint
		if relative, err := filepath.Rel(here, problem.File); err == nil && filepath.IsLocal(relative) {
			problem.File = relative
		} else if problem.File == "" {
			problem.File = problem.Name
		}
		problem.Hint = ""
		a.out.Line("%s %s", a.out.Paint(terminal.Red, "problem:"), scrub.Text(problem.Error()))
		if hint != "" {
			a.out.Line("   %s %s", a.out.Paint(terminal.Faint, "hint:"), scrub.Text(hint))
		}
	}
}

func refreshCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "refresh", GroupID: blocksGroup, Short: "Read every manifest again", Args: cobra.NoArgs,
		Long:    "Saved files are noticed by themselves. This is for file systems that report no\nchanges, such as some network mounts.",
		Example: "  errandry refresh",
		RunE: func(cmd *cobra.Command, _ []string) error {
			stock, err := api.Inventory.Call(cmd.Context(), a, api.InventoryArgs{Refresh: true})
			if err != nil {
				return err
			}
			counts := map[string]any{"actions": len(stock.Actions), "executors": len(stock.Executors), "hooks": len(stock.Hooks), "problems": stock.Problems}
			return a.print(counts, func() {
				a.out.Line("Blocks and capabilities: %d. Executors: %d. Hooks: %d.", len(stock.Actions), len(stock.Executors), len(stock.Hooks))
				a.showProblems(stock.Problems)
			})
		},
	}
}
