package api

import "time"

// The tokens with which people reach a server over HTTP.
var (
	Tokens      = Method[None, []Token]{Spec{"tokens", AdminRight, true}}
	CreateToken = command[Token, Issued]("tokens.create", AdminRight)
	RevokeToken = command[Token, None]("tokens.revoke", AdminRight)
	// ClientToken trades the caller's token for one to give an MCP client, which
	// can approve in a form and nowhere else. Token.Name names the client.
	ClientToken = command[Token, Issued]("tokens.client", ReadRight)
)

// Token describes a token. The secret itself is never stored.
type Token struct {
	Name       string    `json:"name"`
	Person     string    `json:"person,omitempty"`     // by default, the name
	Rights     []Right   `json:"rights,omitempty"`     // by default: read, dispatch, approve
	Workspaces []string  `json:"workspaces,omitempty"` // by default, all
	Created    time.Time `json:"created,omitzero"`
}

// Issued is a new token, with the only copy of its secret.
type Issued struct {
	Token
	Secret string `json:"token"`
}
