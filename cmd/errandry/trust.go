package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/internal/tasks"
	"errandry/internal/terminal"
)

func trustCommand(a *app) *cobra.Command {
	var dev, yes, revoke bool
	cmd := &cobra.Command{
		Use: "trust [NAME]", GroupID: decideGroup, Short: "Let a block, hook, executor or camera run without asking", Args: cobra.MaximumNArgs(1),
		Long:    "Shows what would run, and remembers that version of its files for you in this\nworkspace. An edit asks again. It needs a terminal. With no name, it lists what is\ntrusted.",
		Example: "  errandry trust deploy\n  errandry trust hook:format\n  errandry trust --dev my-block\n  errandry trust --revoke deploy",
		RunE: func(cmd *cobra.Command, words []string) error {
			switch {
			case len(words) == 0 && (dev || yes || revoke):
				return fault.New(fault.InvalidInput, "name what to trust; `errandry list` shows what there is")
			case len(words) == 0:
				return a.showGrants(cmd.Context())
			case !revoke:
				return a.trust(cmd.Context(), api.TrustArgs{Name: words[0], Dev: dev}, yes)
			}
			grant, err := api.Distrust.Call(cmd.Context(), a, api.TrustArgs{Name: words[0]})
			if err != nil {
				return err
			}
			return a.print(map[string]string{"revoked": grant.Subject}, func() { a.out.Line("%s is no longer trusted.", grant.Subject) })
		},
	}
	cmd.Flags().BoolVar(&dev, "dev", false, "also trust every edit for eight hours, whoever makes it")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the trust back")
	cmd.MarkFlagsMutuallyExclusive("dev", "revoke")
	return cmd
}

func (a *app) trust(ctx context.Context, args api.TrustArgs, decided bool) error {
	if err := needPerson("trust"); err != nil {
		return err
	}
	consent, err := api.ReviewTrust.Call(ctx, a, args)
	if err != nil {
		return err
	}
	a.err.Line("\n%s", a.err.Paint(terminal.Bold, scrub.Reveal(consent.Summary)))
	a.err.Line("\n    %s\n", strings.ReplaceAll(strings.TrimSpace(scrub.Reveal(consent.Detail)), "\n", "\n    "))
	if consent.Origin != "" {
		a.err.Line("From %s", scrub.Reveal(consent.Origin))
	}
	prompt := "Trust this version? [y]es or [n]o:"
	if args.Dev {
		prompt = "Trust it, and for eight hours any edit to it, a model's included? [y]es or [n]o:"
	}
	if !decided {
		answer, err := a.ask(ctx, prompt)
		if err != nil {
			return err
		}
		if verdict := typedVerdicts[answer]; verdict != tasks.Approve && verdict != tasks.Always {
			return fault.New(fault.Declined, "%s was not trusted", consent.Subject)
		}
	}
	args.Version = consent.Version
	grant, err := api.Trust.Call(ctx, a, args)
	if err != nil {
		return err
	}
	return a.print(grant, func() { a.out.Line("Trusted %s: %s.", grant.Subject, extent(grant)) })
}

func extent(grant api.Grant) string {
	if time.Now().Before(grant.AnyTill) {
		return "any version until " + grant.AnyTill.Local().Format("15:04")
	}
	return "version " + scrub.Clip(grant.Version, 15)
}

func (a *app) showGrants(ctx context.Context) error {
	stock, err := api.Inventory.Call(ctx, a, api.InventoryArgs{})
	if err != nil {
		return err
	}
	var rows [][]any
	for _, grant := range stock.Grants {
		rows = append(rows, []any{terminal.Cell{Style: terminal.Bold, Text: grant.Subject}, extent(grant)})
	}
	return a.print(map[string]any{"grants": stock.Grants}, func() {
		if len(rows) == 0 {
			a.out.Line("Nothing is trusted in this workspace.")
			return
		}
		a.out.Table([]string{"trusted", "as"}, rows)
	})
}
