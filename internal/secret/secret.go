// Package secret recognises files that hold credentials, by name alone, so
// that they need never be opened. docs/files.md lists the names for users.
// [Mask] hides the credentials in other text.
package secret

import (
	"path"
	"strings"
)

// Version changes with the list, so that earlier scans are judged again.
const Version = 1

// Match returns the entry of the list that a slash-separated path falls under,
// or "" if there is none. Case does not count.
func Match(file string) string {
	dir, name := path.Split(file)
	name = strings.ToLower(name)
	// Editors leave copies such as ".env~" and "id_rsa.bak".
	for _, suffix := range [...]string{"~", ".bak", ".backup", ".old", ".orig"} {
		name = strings.TrimSuffix(name, suffix)
	}
	switch name {
	case ".env", ".envrc", ".flaskenv", ".dev.vars",
		".netrc", "_netrc", ".git-credentials", ".htpasswd", ".pgpass", ".my.cnf",
		".npmrc", ".pypirc", ".dockercfg", ".s3cfg", ".boto", ".vault-token", "kubeconfig",
		"credentials.json", "credentials.toml", ".credentials.json", "application_default_credentials.json",
		"service-account.json", "service_account.json", "serviceaccountkey.json",
		"secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml",
		"terraform.tfvars", "secring.gpg":
		return name
	}
	extension := path.Ext(name)
	switch extension {
	case ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".keytab", ".ovpn", ".tfstate":
		return "*" + extension
	case ".env":
		if !isTemplate(name) {
			return "*.env"
		}
	case ".tfvars":
		if strings.HasSuffix(name, ".auto.tfvars") {
			return "*.auto.tfvars"
		}
	case ".json":
		if strings.HasPrefix(name, "client_secret") {
			return "client_secret*.json"
		}
	case "":
		for _, key := range [...]string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"} {
			if strings.HasPrefix(name, key) {
				return key + "*"
			}
		}
		if strings.HasPrefix(name, "ssh_host_") && strings.HasSuffix(name, "_key") {
			return "ssh_host_*_key"
		}
	}
	if rest, ok := strings.CutPrefix(name, ".env"); ok && strings.IndexAny(rest, ".-_") == 0 && !isTemplate(name) {
		return ".env.*"
	}
	return matchInFolder(dir, name)
}

// matchInFolder covers names that are secret only in a tool's own folder.
func matchInFolder(dir, name string) string {
	dir = strings.TrimSuffix(dir, "/")
	parent := dir[strings.LastIndexByte(dir, '/')+1:]
	if !strings.HasPrefix(parent, ".") {
		return ""
	}
	switch parent = strings.ToLower(parent); parent {
	case ".ssh", ".gnupg":
		return parent + "/*"
	}
	switch both := parent + "/" + name; both {
	case ".aws/credentials", ".cargo/credentials", ".gem/credentials", ".docker/config.json", ".kube/config":
		return both
	}
	return ""
}

// isTemplate reports whether an environment file's name marks it as one that
// shows the settings without their values.
func isTemplate(name string) bool {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' }) {
		switch word {
		case "example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema":
			return true
		}
	}
	return false
}
