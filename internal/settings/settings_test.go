package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/merkledex/merkledex/crypto"
)

func configure(t *testing.T, text string) (folder string) {
	folder = resolve(t.TempDir())
	t.Setenv("MERKLEDEX_CONFIG", filepath.Join(folder, "config.toml"))
	for _, name := range []string{"SERVER", "KEY", "KEY_FILE", "TOKEN"} {
		t.Setenv("MERKLEDEX_"+name, "")
	}
	if err := os.WriteFile(Path(), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestNearestSettingWins(t *testing.T) {
	folder := configure(t, "\uFEFFserver = 'all'\r\nkey_command = ['false']\r\n[workspace.work]\r\nserver = 'work'\r\n[workspace.'work/app']\r\nkey_file = 'app.key'\r\n")
	key := crypto.NewKey()
	if err := os.WriteFile(filepath.Join(folder, "app.key"), []byte(key.Reveal()), 0o600); err != nil {
		t.Fatal(err)
	}
	for root, want := range map[string]string{"other": "all", "work/lib": "work", "workshop": "all", "work/app": "work"} {
		if s, err := Load(filepath.Join(folder, root)); err != nil || s.Server != want {
			t.Errorf("%s has %q, %v; want %q", root, s.Server, err, want)
		}
	}
	t.Setenv("MERKLEDEX_SERVER", "environment")
	s, _ := Load(filepath.Join(folder, "work/app"))
	if got, err := s.Key(t.Context(), filepath.Join(folder, "work/app")); err != nil || got.Namespace() != key.Namespace() || s.Server != "environment" {
		t.Errorf("got %v, %v from %q", got, err, s.Server)
	}
	if _, err := s.Key(t.Context(), folder); err == nil || !strings.Contains(err.Error(), "in the workspace") {
		t.Errorf("a key in the workspace gives %v", err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for text, want := range map[string]string{"sever = 'x'": "no setting sever", "\nserver = https": "line 2", "max_disk_mb = -1": "max_disk_mb"} {
		if _, err := Load(configure(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
