package secret

import (
	"strings"
	"testing"
)

func TestMask(t *testing.T) {
	body := strings.Repeat("Zq7x", 16)
	begin, end := "-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----"
	for _, text := range []string{
		begin + "\n" + body + "\n" + body + "\nZq7x==\n" + end,
		`{"private_key": "` + begin + `\n` + body + `\nZq7x\n` + end + `\n"}`,
		begin + "\n" + body, body + "\n" + end,
		"token = 'ghp_" + body[:36] + "'", "sk-ant-api03-" + body, `a\nAKIA` + body[:16], "Bearer eyJ" + body + "." + body,
		"aws_secret_access_key = " + body[:40], "postgres://app:Zq7x@Zq7x@db:5432/main",
	} {
		if got := Mask("before\n" + text + "\nafter"); strings.Contains(got, "Zq7x") || !strings.HasPrefix(got, "before\n") || !strings.HasSuffix(got, "\nafter") {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{
		`if strings.HasPrefix(s, "` + begin + `") && strings.HasSuffix(s, "` + end + `") {`,
		"-----BEGIN CERTIFICATE-----\n" + body + "\n-----END CERTIFICATE-----",
		"task-" + body, "sk-fading-circle-with-a-long-name", "hf_hub_download(x)", "http://host:80/a@b", "ssh://git@host:22",
	} {
		if got := Mask(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func FuzzMask(f *testing.F) {
	f.Add("BEGIN PRIVATE KEY END PRIVATE KEY a://b:c@d sk-0123456789012345678901 secret_access_key")
	f.Fuzz(func(t *testing.T, text string) {
		got := Mask(text)
		if len(got) != len(text) {
			t.Fatalf("%q became %q", text, got)
		}
		for i := range len(text) {
			if got[i] != text[i] && (got[i] != '*' || text[i] == '\n' || text[i] > 127) {
				t.Fatalf("%q became %q", text, got)
			}
		}
	})
}
