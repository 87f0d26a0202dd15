// Package hub finds a model's files in a folder or in Hugging Face's cache, which it
// fills as that hub's own client does.
package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// Options say where models come from. The zero value works.
type Options struct {
	// Endpoint is https://huggingface.co by default.
	Endpoint string
	// Token opens private models.
	Token string
	// Cache is ~/.cache/huggingface/hub by default.
	Cache string
	// Offline forbids downloads.
	Offline bool
	// Downloading, if set, is called with each file's URL.
	Downloading func(url string)
}

// FromEnvironment reads the variables that the hub's own client does.
func FromEnvironment() Options {
	o := Options{Endpoint: os.Getenv("HF_ENDPOINT"), Token: os.Getenv("HF_TOKEN"), Cache: os.Getenv("HF_HUB_CACHE")}
	if home := os.Getenv("HF_HOME"); o.Cache == "" && home != "" {
		o.Cache = filepath.Join(home, "hub")
	} else if cache := os.Getenv("XDG_CACHE_HOME"); o.Cache == "" && cache != "" {
		o.Cache = filepath.Join(cache, "huggingface", "hub")
	}
	switch strings.ToLower(os.Getenv("HF_HUB_OFFLINE")) {
	case "1", "on", "yes", "true":
		o.Offline = true
	}
	return o
}

// IsFolder reports whether a model's name is a path. Only its form decides, so that
// no folder in a workspace can stand in for a model of the hub.
func IsFolder(name string) bool { return filepath.IsAbs(name) || strings.HasPrefix(name, ".") }

// A Model is a folder, or one commit of a repository. It is not safe for concurrent use.
type Model struct {
	// Name is the repository, or the last part of the folder's path.
	Name string

	Options
	folder, revision, commit string // revision is empty for a plain folder
}

// Open takes a folder, or OWNER/NAME with an optional @REVISION. A branch stays at the
// commit that is cached.
func Open(name string, o Options) (*Model, error) {
	if IsFolder(name) {
		folder, err := filepath.Abs(name)
		return &Model{Name: filepath.Base(folder), folder: folder}, err
	}
	repository, revision, _ := strings.Cut(name, "@")
	owner, model, _ := strings.Cut(repository, "/")
	if revision = cmp.Or(revision, "main"); !isName(owner) || !isName(model) || !isName(revision) {
		return nil, fmt.Errorf("the model %q is neither OWNER/NAME nor a folder that starts with / or ./", name)
	}
	if o.Cache == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		o.Cache = filepath.Join(home, ".cache", "huggingface", "hub")
	}
	m := &Model{Name: repository, Options: o, folder: filepath.Join(o.Cache, "models--"+owner+"--"+model), revision: revision}
	if ref, _ := os.ReadFile(filepath.Join(m.folder, "refs", revision)); isHex(string(ref), 40) {
		m.commit = string(ref)
	} else if isHex(revision, 40) {
		m.commit = revision
	}
	return m, nil
}

func isName(s string) bool {
	return s != "" && s[0] != '.' && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789._-") == ""
}

func isHex(s string, length int) bool {
	return len(s) == length && strings.Trim(s, "0123456789abcdef") == ""
}

// Read returns the contents of a file. See [Model.Path].
func (m *Model) Read(ctx context.Context, file string) ([]byte, error) {
	path, err := m.Path(ctx, file)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// Path returns where a file is, after any download. The error is [fs.ErrNotExist] if
// the model has no such file or, offline, if the cache has not.
func (m *Model) Path(ctx context.Context, file string) (string, error) {
	if m.revision == "" {
		path := filepath.Join(m.folder, file)
		_, err := os.Stat(path)
		return path, err
	}
	if m.commit != "" {
		if _, err := os.Stat(m.cached("snapshots", file)); err == nil {
			return m.cached("snapshots", file), nil
		}
		if _, err := os.Stat(m.cached(".no_exist", file)); err == nil {
			return "", fmt.Errorf("%s of %s: %w", file, m.Name, fs.ErrNotExist)
		}
	}
	if m.Offline {
		return "", fmt.Errorf("%s of %s, with downloads turned off: %w", file, m.Name, fs.ErrNotExist)
	}
	if err := m.download(ctx, file); err != nil {
		return "", fmt.Errorf("download %s of %s: %w", file, m.Name, err)
	}
	return m.cached("snapshots", file), nil
}

func (m *Model) cached(kind, file string) string {
	return filepath.Join(m.folder, kind, m.commit, file)
}

func (m *Model) url(file string) string {
	return strings.TrimSuffix(cmp.Or(m.Endpoint, "https://huggingface.co"), "/") + "/" + m.Name + "/resolve/" + cmp.Or(m.commit, m.revision) + "/" + file
}

// ask returns only a reply of 200.
func (m *Model) ask(ctx context.Context, method, file string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, m.url(file), nil)
	if err != nil {
		return nil, err
	}
	if m.Token != "" {
		request.Header.Set("Authorization", "Bearer "+m.Token) // not sent on to another domain
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	if response.Body.Close(); response.StatusCode != http.StatusNotFound {
		return nil, fmt.Errorf("the hub answered %s; the model may be private or misspelt", response.Status)
	}
	if m.commit != "" {
		_ = save(m.cached(".no_exist", file), http.NoBody, "") // without it, the hub is only asked again
	}
	return nil, fs.ErrNotExist
}

func (m *Model) download(ctx context.Context, file string) error {
	head, err := m.ask(ctx, http.MethodHead, file) // mirrors name the commit only to HEAD
	if err != nil {
		return err
	}
	head.Body.Close()
	var commit, digest string
	for r := head; r != nil; r = r.Request.Response { // back through the redirects
		if named := r.Header.Get("X-Repo-Commit"); named != "" {
			commit, digest = named, strings.Trim(cmp.Or(r.Header.Get("X-Linked-Etag"), r.Header.Get("Etag")), `"`)
		}
	}
	if m.commit == "" {
		if !isHex(commit, 40) {
			return errors.New("the hub's reply names no commit")
		}
		if err := save(filepath.Join(m.folder, "refs", m.revision), strings.NewReader(commit), ""); err != nil {
			return err
		}
		m.commit = commit
	}
	if m.Downloading != nil {
		m.Downloading(m.url(file))
	}
	response, err := m.ask(ctx, http.MethodGet, file)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return save(m.cached("snapshots", file), response.Body, digest)
}

// save writes a whole file or none. It checks digest if that is a SHA-256.
func save(path string, content io.Reader, digest string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "*.incomplete")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, sum), content)
	if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if isHex(digest, 64) && digest != hex.EncodeToString(sum.Sum(nil)) {
		return errors.New("the file does not match its checksum")
	}
	return os.Rename(file.Name(), path)
}
