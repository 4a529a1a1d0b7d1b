package api

// PageLink makes a link that signs one browser in to the daemon's page. Only the
// daemon's owner may ask, and only from a terminal.
var PageLink = command[None, Link]("page.link", ApproveRight)

// Link is the address of a page.
type Link struct {
	URL string `json:"url"`
}
