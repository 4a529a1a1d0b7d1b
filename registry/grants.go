package registry

import "time"

// Grants is what one person has trusted in one workspace, by subject, such as
// "block:deploy" or "camera:door".
type Grants map[string]Grant

// Grant remembers one version of a subject, or any version for a while.
type Grant struct {
	Version string    `json:"version"`
	AnyTill time.Time `json:"any_till,omitzero"`
}

// Cover reports whether this version of the subject is trusted now.
func (g Grants) Cover(subject, version string) bool {
	grant, ok := g[subject]
	return ok && (grant.Version == version || time.Now().Before(grant.AnyTill))
}
