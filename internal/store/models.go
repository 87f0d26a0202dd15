package store

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

const modelFolder = "models"

// A Model is what an embedder's settings last proved to mean. With it, an index opens
// without loading or contacting the embedder.
type Model struct {
	ID         string `json:"id"`
	Dimensions int    `json:"dimensions"`
}

func (s *Store) modelPath(settings string) string {
	sum := sha256.Sum256([]byte(settings))
	return s.path(modelFolder, fmt.Sprintf("%x.model1", sum[:12]))
}

// RecallModel returns what was remembered for these settings.
func (s *Store) RecallModel(settings string) (m Model, known bool) {
	data, err := os.ReadFile(s.modelPath(settings))
	if err != nil || json.Unmarshal(data, &m) != nil || m.ID == "" || m.Dimensions < 1 {
		return Model{}, false
	}
	return m, true
}

// RememberModel notes a model or, given the zero one, forgets it.
func (s *Store) RememberModel(settings string, m Model) error {
	data, err := json.Marshal(m)
	if err == nil {
		err = os.MkdirAll(s.path(modelFolder), 0o700)
	}
	if err != nil {
		return err
	}
	return s.write(s.modelPath(settings), data, updateRoom)
}

// ClaimModel takes the right to find out what these settings mean. If another process
// has it, release is nil.
func (s *Store) ClaimModel(settings string) (release func(), err error) {
	if err := os.MkdirAll(s.path(modelFolder), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(s.modelPath(settings) + lockSuffix)
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// Indexed reports whether the folder has an index under any model.
func (w *Workspace) Indexed() bool {
	if w.Stamp().Exists() {
		return true
	}
	entries, _ := os.ReadDir(w.store.path(workspaceFolder))
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return strings.HasPrefix(e.Name(), w.id) && strings.HasSuffix(e.Name(), manifestSuffix)
	})
}
