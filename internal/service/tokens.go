package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/tasks"
)

const (
	tokenRecord  = "token"
	clientTokens = 50 // for each token that they were traded for
)

// A secret has 130 random bits, so a plain hash is as good as a slow one.
func tokenKey(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Authenticate returns the caller that a token stands for, with the first of the
// workspaces that it allows as their default.
func (s *Service) Authenticate(ctx context.Context, secret string, workspaces []string) (Caller, error) {
	all, err := s.tokens.All(ctx)
	if err != nil {
		return Caller{}, err
	}
	token, ok := all[tokenKey(secret)]
	if !ok {
		return Caller{}, fault.New(fault.Unauthorized, "the token is missing, wrong or revoked; `errandry token create NAME` on the server makes one")
	}
	caller := Caller{Person: token.Person, Token: token.Name, Rights: token.Rights, Allowed: token.Workspaces, Env: s.OwnEnv}
	// A token reaches only what this server was told to serve.
	caller.Allowed = slices.DeleteFunc(slices.Clone(workspaces), func(name string) bool { return !caller.allows(name) })
	if len(caller.Allowed) == 0 {
		return Caller{}, fault.New(fault.Forbidden, "this token allows none of the workspaces that this server serves")
	}
	caller.Workspace = caller.Allowed[0]
	return caller, nil
}

func (c *Session) listTokens(ctx context.Context, _ api.None) ([]api.Token, error) {
	all, err := c.tokens.All(ctx)
	return append([]api.Token{}, slices.SortedFunc(maps.Values(all), func(a, b api.Token) int { return cmp.Compare(a.Name, b.Name) })...), err
}

func (c *Session) createToken(ctx context.Context, token api.Token) (none api.Issued, err error) {
	token.Person = cmp.Or(token.Person, token.Name)
	for _, name := range []string{token.Name, token.Person} {
		if name == "" || name == LocalPerson || strings.ReplaceAll(name, "@", "-") != nameFrom(name) {
			return none, fault.New(fault.InvalidInput, "%q cannot name a token or a person; use letters, digits, dots, @, - and _, and not %q", name, LocalPerson)
		}
	}
	if len(token.Rights) == 0 {
		token.Rights = []api.Right{api.ReadRight, api.DispatchRight, api.ApproveRight}
	}
	for _, right := range token.Rights {
		if !slices.Contains(api.Rights, right) {
			return none, fault.New(fault.InvalidInput, "there is no right %q; there are: %s", right, api.Rights)
		}
	}
	// Every other right acts on what has been read.
	if !slices.Contains(token.Rights, api.ReadRight) {
		token.Rights = append([]api.Right{api.ReadRight}, token.Rights...)
	}
	return c.issue(ctx, token)
}

func (c *Session) clientToken(ctx context.Context, client api.Token) (none api.Issued, err error) {
	existing, err := c.listTokens(ctx, api.None{})
	if err != nil {
		return none, err
	}
	i := slices.IndexFunc(existing, func(t api.Token) bool { return t.Name == c.Token })
	if i < 0 || strings.Contains(c.Token, "/") {
		return none, fault.New(fault.Forbidden, "only a person's own token can be traded for a client's; put it in ERRANDRY_TOKEN")
	}
	token := existing[i]
	token.Rights = slices.DeleteFunc([]api.Right{api.ReadRight, api.DispatchRight, api.FormRight}, func(right api.Right) bool { return !c.May(right) })
	for n := 1; n <= clientTokens; n++ {
		token.Name = fmt.Sprintf("%s/%s-%d", c.Token, cmp.Or(nameFrom(client.Name), "client"), n)
		if issued, err := c.issue(ctx, token); !fault.Is(err, fault.Conflict) {
			return issued, err
		}
	}
	return none, fault.New(fault.TooLarge, "this client has %d tokens already; have some revoked", clientTokens)
}

func (c *Session) issue(ctx context.Context, token api.Token) (none api.Issued, err error) {
	c.naming.Lock()
	defer c.naming.Unlock()
	existing, err := c.listTokens(ctx, api.None{})
	if err != nil {
		return none, err
	}
	if slices.ContainsFunc(existing, func(t api.Token) bool { return t.Name == token.Name }) {
		return none, fault.New(fault.Conflict, "a token is already named %s; revoke it, or pick another name and pass --person", token.Name)
	}
	token.Created = time.Now()
	issued := api.Issued{Token: token, Secret: "ert_" + rand.Text()}
	summary := fmt.Sprintf("%s for %s, with %s", token.Name, token.Person, token.Rights)
	return issued, c.tokens.Put(ctx, tokenKey(issued.Secret), &token, c.entry("create token", summary))
}

// revokeToken also revokes the client tokens that were traded for it.
func (c *Session) revokeToken(ctx context.Context, named api.Token) (none api.None, err error) {
	all, err := c.tokens.All(ctx)
	if err != nil {
		return none, err
	}
	change := &tasks.Change{Audit: []tasks.Entry{c.entry("revoke token", named.Name)}}
	for key, token := range all {
		if token.Name == named.Name || strings.HasPrefix(token.Name, named.Name+"/") {
			change.Records = append(change.Records, tasks.Record{Kind: tokenRecord, Key: key})
		}
	}
	if len(change.Records) == 0 {
		return none, fault.New(fault.NotFound, "there is no token %.64q; `errandry token list` shows them", named.Name)
	}
	return none, c.Store.Commit(ctx, change)
}
