package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/merkledex/merkledex/internal/blockfile"
)

const bindingSuffix = ".sync"

// Its sections are a Binding as JSON, and the client's state.
var bindingFormat = blockfile.Format{Magic: "MDXBOUND", Version: 1, Sections: 2}

// A Binding records which server a workspace last spoke to. It holds no key or token.
type Binding struct {
	Server    string `json:"server"`
	Namespace string `json:"namespace"`
	// Automatic is set once the user has asked for a sync, and so consented to more.
	Automatic    bool   `json:"automatic"`
	DownloadOnly bool   `json:"download_only"`
	State        []byte `json:"-"`
}

// Binding returns the zero Binding if there is none that can be read.
func (w *Workspace) Binding() (b Binding) {
	data, err := os.ReadFile(w.path(bindingSuffix))
	if err != nil {
		return b
	}
	file, err := bindingFormat.Parse(data)
	if err != nil || blockfile.Guard(func() error {
		b.State = blockfile.Section[byte](file, 1).All()
		return json.Unmarshal(blockfile.Section[byte](file, 0).All(), &b)
	}) != nil {
		return Binding{}
	}
	return b
}

// Bind replaces the binding.
func (w *Workspace) Bind(ctx context.Context, b Binding) error {
	release, err := w.store.Pin(ctx) // a collection removes temporary files
	if err != nil {
		return err
	}
	defer release()
	encoded, _ := json.Marshal(b) // strings and booleans always marshal
	if err := w.store.write(w.path(bindingSuffix), bindingFormat.Encode(nil, encoded, b.State), updateRoom); err != nil {
		return fmt.Errorf("write the sync state: %w", err)
	}
	return nil
}

// Unbind removes the binding.
func (w *Workspace) Unbind() error {
	if err := os.Remove(w.path(bindingSuffix)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
