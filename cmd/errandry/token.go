package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"errandry/internal/api"
	"errandry/internal/terminal"
)

func tokenCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "token", GroupID: serverGroup, Short: "Manage the tokens of a team's server",
		Long: `Rights: read (own tasks, read-only tools), dispatch, approve, form (approve only in
an MCP client's form), others (act on other people's tasks), admin.`,
		Example: "  errandry token create ada\n  errandry token create ci --rights read,dispatch --workspaces shop\n  errandry token revoke ada",
	}
	a.databaseFlag(cmd.PersistentFlags())
	var token api.Token
	var rights []string
	create := &cobra.Command{
		Use: "create NAME", Short: "Make a token, and print it once", Args: cobra.ExactArgs(1),
		RunE: a.administer(func(ctx context.Context, conn api.Conn, words []string) error {
			token.Name = words[0]
			for _, right := range rights {
				token.Rights = append(token.Rights, api.Right(right))
			}
			issued, err := api.CreateToken.Call(ctx, conn, token)
			if err != nil {
				return err
			}
			return a.print(issued, func() { a.out.Line("%s", issued.Secret) })
		}),
	}
	create.Flags().StringVar(&token.Person, "person", "", "whose tasks and grants it acts on (default: its name)")
	create.Flags().StringSliceVar(&rights, "rights", nil, "what it may do (default: read,dispatch,approve)")
	create.Flags().StringSliceVar(&token.Workspaces, "workspaces", nil, "the `names` that it is limited to (default: all that a server serves)")
	cmd.AddCommand(create, &cobra.Command{
		Use: "list", Short: "List the tokens", Args: cobra.NoArgs,
		RunE: a.administer(func(ctx context.Context, conn api.Conn, _ []string) error {
			tokens, err := api.Tokens.Call(ctx, conn, api.None{})
			if err != nil {
				return err
			}
			var rows [][]any
			for _, t := range tokens {
				rows = append(rows, []any{
					terminal.Cell{Style: terminal.Bold, Text: t.Name}, t.Person, strings.Trim(fmt.Sprint(t.Rights), "[]"),
					t.Created.Local().Format(time.DateOnly), cmp.Or(strings.Join(t.Workspaces, " "), "all"),
				})
			}
			return a.print(map[string]any{"tokens": tokens}, func() { a.out.Table([]string{"name", "person", "rights", "created", "workspaces"}, rows) })
		}),
	}, &cobra.Command{
		Use: "revoke NAME", Short: "Revoke a token, with those that `install` made from it", Args: cobra.ExactArgs(1),
		RunE: a.administer(func(ctx context.Context, conn api.Conn, words []string) error {
			if _, err := api.RevokeToken.Call(ctx, conn, api.Token{Name: words[0]}); err != nil {
				return err
			}
			return a.print(map[string]string{"revoked": words[0]}, func() { a.out.Line("Revoked %s.", words[0]) })
		}),
	})
	return cmd
}
