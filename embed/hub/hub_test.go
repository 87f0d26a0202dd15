package hub

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
)

func TestDownloadsOnce(t *testing.T) {
	commit, calls := strings.Repeat("ab", 20), 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch calls++; path.Base(r.URL.Path) {
		case "blob":
			fmt.Fprint(w, "weights")
		case "good", "damaged":
			w.Header().Set("X-Repo-Commit", commit)
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte("weights"))))
			http.Redirect(w, r, map[bool]string{true: "/blob", false: "/junk"}[path.Base(r.URL.Path) == "good"], http.StatusFound)
		case "junk":
			fmt.Fprint(w, "weigh")
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	o := Options{Endpoint: server.URL, Cache: t.TempDir()}
	for round := range 2 {
		m, err := Open("owner/name", o)
		if err != nil {
			t.Fatal(err)
		}
		calls = 0
		if data, err := m.Read(t.Context(), "good"); string(data) != "weights" {
			t.Errorf("got %q, %v", data, err)
		}
		if _, err := m.Read(t.Context(), "absent"); !errors.Is(err, fs.ErrNotExist) || round == 1 && calls > 0 {
			t.Errorf("%v, after %d calls", err, calls)
		}
		if _, err := m.Read(t.Context(), "damaged"); !strings.Contains(fmt.Sprint(err), "checksum") {
			t.Errorf("a damaged file gives %v", err)
		}
	}
	o.Offline, calls = true, 0
	m, _ := Open("owner/other", o)
	if _, err := m.Read(t.Context(), "good"); err == nil || calls > 0 {
		t.Errorf("offline: %v, after %d calls", err, calls)
	}
	for _, name := range []string{"", "name", "a/../b", "a/b/c", "a/b@../c", "a/b?x"} {
		if _, err := Open(name, o); err == nil {
			t.Errorf("%q is accepted", name)
		}
	}
}
