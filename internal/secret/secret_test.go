package secret

import (
	"os"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	manual, err := os.ReadFile("../../docs/files.md")
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(`.env p/.ENV .env.local .env.production.local .env~ prod.env id_rsa id_ed25519_work.bak
		tls/server.key a.pem .npmrc home/.aws/credentials .ssh/config terraform.tfstate.backup secrets.yaml
		client_secret_1.json a.auto.tfvars ssh_host_rsa_key`) {
		if rule := Match(path); rule == "" || !strings.Contains(string(manual), "`"+rule+"`") {
			t.Errorf("%s: the rule %q is missing, or not in the manual", path, rule)
		}
	}
	for path := range strings.FieldsSeq(`.env.example .env.local.sample example.env .environment env.go secrets.go
		secret/key.go id_rsa.pub id_rsa_test.go credentials aws/credentials config.json keystore.rs`) {
		if rule := Match(path); rule != "" {
			t.Errorf("%s counts as a secret, by %s", path, rule)
		}
	}
}
