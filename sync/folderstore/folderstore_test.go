package folderstore_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/merkledex/merkledex/sync/folderstore"
	"github.com/merkledex/merkledex/sync/storetest"
)

func open(t *testing.T, folder string) *folderstore.Store {
	s, err := folderstore.Open(folder)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestConformance(t *testing.T) { storetest.Run(t, open(t, filepath.Join(t.TempDir(), "a", "b"))) }

func TestNamesStayInside(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "store"))
	for _, name := range []string{"../out", "a/../../out", "", ".", ".incoming/x", "a//b"} {
		if err := s.Put(t.Context(), name, nil); !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("Put(%q): %v", name, err)
		}
	}
}

func TestOpenRemovesOnlyAbandonedWrites(t *testing.T) {
	folder := t.TempDir()
	open(t, folder)
	old, recent := filepath.Join(folder, ".incoming", "put-1"), filepath.Join(folder, ".incoming", "put-2")
	yesterday := time.Now().Add(-24 * time.Hour)
	if err := errors.Join(os.WriteFile(old, nil, 0o600), os.WriteFile(recent, nil, 0o600), os.Chtimes(old, yesterday, yesterday)); err != nil {
		t.Fatal(err)
	}
	open(t, folder)
	if left, _ := filepath.Glob(filepath.Join(folder, ".incoming", "*")); len(left) != 1 || left[0] != recent {
		t.Errorf("left %v", left)
	}
}
