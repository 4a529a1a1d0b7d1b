package scan

import (
	"bytes"
	"path"
	"strings"
)

// private reports whether a file or folder of this name usually holds
// credentials, or a version control system's own data. No ignore file can bring
// one back.
func private(name string) bool {
	name = strings.ToLower(name)
	switch name {
	case ".git", ".hg", ".svn", ".jj",
		".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".direnv", ".secrets",
		".envrc", ".dev.vars", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".vault-token",
		".mcp.json", "mcp.json", "auth.json", "kubeconfig", "credentials.json", ".credentials.json", "credentials.toml",
		"secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519":
		return true
	}
	switch path.Ext(name) {
	case ".env", ".pem", ".key", ".ppk", ".p8", ".p12", ".pfx", ".jks", ".keystore", ".secret", ".tfvars", ".tfstate":
		return true
	}
	if backup, _ := path.Match("*.errandry-*.bak", name); backup { // of a client's list of servers, with their keys
		return true
	}
	rest, dotenv := strings.CutPrefix(name, ".env")
	return dotenv && strings.IndexAny(rest, ".-_~") == 0 || strings.Contains(name, ".tfstate.")
}

// holdsKey recognises a private key under any file name.
func holdsKey(data []byte) bool {
	head := data[:min(len(data), 512)]
	return bytes.Contains(head, []byte("PRIVATE KEY-----"))
}
