package main

import (
	"context"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"errandry/internal/api"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/terminal"
	"errandry/internal/web"
)

func uiCommand(a *app) *cobra.Command {
	var noOpen bool
	cmd := &cobra.Command{
		Use: "ui", GroupID: decideGroup, Short: "See and decide everything on one page", Args: cobra.NoArgs,
		Long:    "Opens the page in your browser, signed in with a link that works once. It needs\na terminal. With --server it opens that server's page, which asks for your token.",
		Example: "  errandry ui\n  errandry ui --no-open\n  errandry ui --server https://errandry.example.com",
		RunE: func(cmd *cobra.Command, _ []string) error {
			link, note, err := a.pageLink(cmd.Context())
			if err != nil {
				return err
			}
			return a.print(link, func() {
				a.out.Line("%s", link.URL)
				if env := environ.Current(); !noOpen && web.HasDesktop(env) {
					if err := web.Browse(env, link.URL); err != nil {
						a.err.Line("%v", err)
					} else {
						note = "Opened in your browser. " + note
					}
				}
				a.err.Line("%s", a.err.Paint(terminal.Faint, note))
			})
		},
	}
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	return cmd
}

// pageLink returns the page's address, and what to tell the person about it.
func (a *app) pageLink(ctx context.Context) (link api.Link, note string, err error) {
	if a.server != "" {
		if address, err := url.Parse(a.server); err != nil || address.Scheme != "http" && address.Scheme != "https" {
			return link, "", fault.New(fault.InvalidInput, "--server takes an address such as https://errandry.example.com")
		}
		return api.Link{URL: a.server}, "Sign in there with your token.", nil
	}
	if !terminal.IsTerminal(os.Stdin) {
		return link, "", fault.New(fault.Forbidden, "`errandry ui` signs a browser in as you, so it needs a terminal; run it yourself")
	}
	link, err = api.PageLink.Call(ctx, a, api.None{})
	return link, "The link signs in one browser, within two minutes.", err
}
