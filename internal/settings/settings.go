// Package settings reads the user's own settings, from the environment and the
// config file. Nothing comes from a workspace: cloning a repository must not send
// code anywhere. docs/settings.md lists them.
package settings

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/crypto"
)

// Settings are those of one workspace.
type Settings struct {
	Server       string   `toml:"server"`
	CAFile       string   `toml:"ca_file"`
	View         string   `toml:"view"`
	TokenFile    string   `toml:"token_file"`
	TokenCommand []string `toml:"token_command"`
	KeyFile      string   `toml:"key_file"`
	KeyCommand   []string `toml:"key_command"`
	MaxDiskMB    uint32   `toml:"max_disk_mb"`
	Embedding

	token, key string // only from the environment
	folder     string // of the config file
}

// Path returns where the config file is, whether or not it exists. It is empty if
// the user has no config folder.
func Path() string {
	if path := os.Getenv("MERKLEDEX_CONFIG"); path != "" {
		return path
	}
	folder, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(folder, "merkledex", "config.toml")
}

// Load returns the settings for the workspace at root.
func Load(root string) (Settings, error) {
	var s Settings
	path := Path()
	text, err := os.ReadFile(path)
	if err == nil {
		s.folder = filepath.Dir(path)
		err = s.parse(string(chunk.Decode(text)), resolve(root))
	}
	if err != nil && (!errors.Is(err, fs.ErrNotExist) || os.Getenv("MERKLEDEX_CONFIG") != "") {
		return s, fmt.Errorf("settings in %s: %w", path, err)
	}
	return s, s.readEnvironment()
}

func (s *Settings) parse(text, root string) error {
	var file struct {
		Settings
		Workspace map[string]Settings `toml:"workspace"`
	}
	meta, err := toml.Decode(text, &file)
	if err != nil {
		return err
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return fmt.Errorf("there is no setting %s", unknown[0])
	}
	s.override(file.Settings)
	around := map[string]Settings{}
	for folder, settings := range file.Workspace {
		if folder = resolve(s.locate(folder)); contains(folder, root) {
			around[folder] = settings
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(around)) { // the nearest last
		s.override(around[folder])
	}
	return nil
}

// override takes what other sets. A token or key replaces one from any source.
func (s *Settings) override(other Settings) {
	for to, from := range map[*string]string{&s.Server: other.Server, &s.View: other.View, &s.CAFile: s.locate(other.CAFile)} {
		if from != "" {
			*to = from
		}
	}
	if other.token != "" || other.TokenFile != "" || len(other.TokenCommand) > 0 {
		s.token, s.TokenFile, s.TokenCommand = other.token, s.locate(other.TokenFile), other.TokenCommand
	}
	if other.key != "" || other.KeyFile != "" || len(other.KeyCommand) > 0 {
		s.key, s.KeyFile, s.KeyCommand = other.key, s.locate(other.KeyFile), other.KeyCommand
	}
	s.overrideEmbedding(other.Embedding)
	if other.MaxDiskMB > 0 {
		s.MaxDiskMB = other.MaxDiskMB
	}
}

func (s *Settings) readEnvironment() error {
	get := func(name string) string { return strings.TrimSpace(os.Getenv("MERKLEDEX_" + name)) }
	env := Settings{
		Server: get("SERVER"), CAFile: get("CA_FILE"), View: get("VIEW"),
		token: get("TOKEN"), TokenFile: get("TOKEN_FILE"), key: get("KEY"), KeyFile: get("KEY_FILE"),
	}
	env.Embedding = Embedding{Embedder: get("EMBEDDER"), EmbedderURL: get("EMBEDDER_URL"), ONNXLibrary: get("ONNX_LIBRARY"), ONNXDevice: get("ONNX_DEVICE")}
	for _, number := range [...]struct {
		name, unit string
		to         *uint32
	}{
		{"MAX_DISK_MB", "megabytes", &env.MaxDiskMB}, {"EMBEDDER_DIMENSIONS", "dimensions", &env.EmbedderDimensions},
		{"EMBEDDER_MAX_TOKENS", "tokens", &env.EmbedderMaxTokens}, {"EMBEDDER_CONCURRENCY", "requests", &env.EmbedderConcurrency},
	} {
		n, err := strconv.ParseUint(cmp.Or(get(number.name), "0"), 10, 31)
		if err != nil {
			return fmt.Errorf("MERKLEDEX_%s must be a whole number of %s, but is %q", number.name, number.unit, get(number.name))
		}
		*number.to = uint32(n)
	}
	s.folder = "."
	s.override(env)
	return nil
}

// locate expands "~", and starts a relative path at the file that named it.
func (s *Settings) locate(path string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path)+"/", "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.folder, path)
}

func resolve(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func contains(folder, path string) bool {
	inside, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(inside)
}

// Key returns the root key of the workspace at root.
func (s Settings) Key(ctx context.Context, root string) (*crypto.Key, error) {
	switch {
	case s.key != "":
		key, err := crypto.ParseKey(s.key)
		if err != nil {
			return nil, fmt.Errorf("MERKLEDEX_KEY: %w", err)
		}
		return key, nil
	case s.KeyFile != "" && contains(root, resolve(s.KeyFile)):
		return nil, fmt.Errorf("the key %s is in the workspace, where it could be committed or indexed; move it out", s.KeyFile)
	case s.KeyFile != "":
		return crypto.ReadKeyFile(s.KeyFile)
	case len(s.KeyCommand) > 0:
		args := make([]string, len(s.KeyCommand)-1)
		for i, arg := range s.KeyCommand[1:] {
			args[i] = strings.ReplaceAll(arg, "{root}", root)
		}
		return crypto.RunKeyCommand(ctx, os.Stderr, s.KeyCommand[0], args...)
	}
	return nil, errors.New("no key is set: set MERKLEDEX_KEY to your team's, or make one with 'merkledex key new'")
}

// Token returns the token for the server.
func (s Settings) Token(ctx context.Context) (string, error) {
	var token []byte
	var err error
	switch {
	case s.token != "":
		return s.token, nil
	case s.TokenFile != "":
		token, err = os.ReadFile(s.TokenFile)
	case len(s.TokenCommand) > 0:
		cmd := exec.CommandContext(ctx, s.TokenCommand[0], s.TokenCommand[1:]...)
		cmd.Stderr = os.Stderr
		token, err = cmd.Output()
	default:
		err = errors.New("none is set: set MERKLEDEX_TOKEN")
	}
	return strings.TrimSpace(string(chunk.Decode(token))), err
}

// RootCAs returns the certificate authorities to trust, or nil for the system's.
func (s Settings) RootCAs() (*x509.CertPool, error) {
	if s.CAFile == "" {
		return nil, nil
	}
	certificates, err := os.ReadFile(s.CAFile)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(chunk.Decode(certificates)) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", s.CAFile)
	}
	return pool, nil
}
