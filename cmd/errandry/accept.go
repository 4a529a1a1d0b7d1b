package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/internal/terminal"
	"errandry/registry"
)

func acceptCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "accept [TOOL|SERVER]", GroupID: decideGroup, Short: "Review external tools whose definitions have changed", Args: cobra.MaximumNArgs(1),
		Long:    "A tool that its server has redefined is held back. This shows each change, and\nasks. It needs a terminal, except with --json, which only lists them.",
		Example: "  errandry accept\n  errandry accept files__read_text_file",
		RunE: func(cmd *cobra.Command, words []string) error {
			held, err := api.HeldTools.Call(cmd.Context(), a.outside(), api.None{})
			if err != nil {
				return err
			}
			for _, name := range words {
				if held = slices.DeleteFunc(held, func(c registry.ToolChange) bool { return c.Name != name && c.Server != name }); len(held) == 0 {
					return fault.New(fault.NotFound, "nothing of %s is held back; `errandry accept` goes through all that is", name)
				}
			}
			if a.json || len(held) == 0 {
				return a.print(map[string]any{"held": held}, func() { a.out.Line("No tool is held back.") })
			}
			if err := needPerson("accept"); err != nil {
				return err
			}
			for _, change := range held {
				if err := a.review(cmd.Context(), change); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func (a *app) review(ctx context.Context, change registry.ToolChange) error {
	a.out.Line("\n%s has changed:", a.out.Paint(terminal.Bold, change.Name))
	a.showChange(change.Diff)
	if yes, err := a.agrees(ctx, "Accept the new definition?"); !yes {
		return err
	}
	if _, err := api.AcceptTool.Call(ctx, a.outside(), change); err != nil {
		return err
	}
	a.out.Line("%s is offered again.", change.Name)
	return nil
}

// showChange prints the changed lines of a unified diff, and those around them.
func (a *app) showChange(diff string) {
	styles := map[byte]terminal.Style{'+': terminal.Green, '-': terminal.Red, '@': terminal.Faint}
	_, hunks, _ := strings.Cut(diff, "\n@@")
	for line := range strings.Lines("@@" + hunks) {
		a.out.Line("  %s", a.out.Paint(styles[line[0]], scrub.Reveal(strings.TrimRight(line, "\r\n"))))
	}
}

// agrees asks a question to which anything but yes is no.
func (a *app) agrees(ctx context.Context, question string) (bool, error) {
	answer, err := a.ask(ctx, question+" [y/N]")
	return answer == "y" || answer == "yes", err
}
